"""A temporary checkout has what switching branches would have left, and leads nowhere into the user's source."""

from geness.tree.checkout import checkout, lend_ignored_files


def test_a_checkout_gets_submodules_packages_and_copies_of_ignored_data(world):
    library = world.folder / "library"
    world.git("init", "--quiet", library)
    (library / "lib.js").write_text("library")
    world.git("add", "--all", cwd=library)
    world.git("commit", "--quiet", "--message=Start", cwd=library)
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "vendor")
    world.commit({".gitignore": "node_modules/\n*.db\n", "packages/own/index.js": "committed"})
    world.write({"packages/own/index.js": "edited", "node_modules/@a/b/index.js": "installed", "my [dev].db": "rows"})
    (world.root / "node_modules/@a/own").symlink_to("../../packages/own")

    with checkout(world.root, world.git("rev-parse", "HEAD")) as copy:
        lend_ignored_files(world.root, copy)

        assert (copy / "vendor/lib.js").read_text() == "library"
        assert (copy / "node_modules/@a/b/index.js").read_text() == "installed"
        assert (copy / "node_modules/@a/own/index.js").read_text() == "committed"
        assert (copy / "my [dev].db").read_text() == "rows" and world.git("status", "--porcelain", cwd=copy) == ""
        (copy / "my [dev].db").write_text("overwritten")

    assert (world.root / "my [dev].db").read_text() == "rows" and (world.root / "node_modules/@a/b/index.js").exists()
