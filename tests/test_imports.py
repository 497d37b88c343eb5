"""import-linter keeps the layers apart. This keeps the modules within a layer from importing each other in a circle."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def import_graph():
    """It includes imports inside functions, and those made only for type checking."""
    graph = grimp.build_graph("geness", "geness_actors", "geness_protocols", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}


def test_there_is_no_import_cycle():
    imports = import_graph()
    TopologicalSorter(imports).prepare()

    imports["geness.store.files"].add("geness.store.contents")
    with pytest.raises(CycleError):
        TopologicalSorter(imports).prepare()
