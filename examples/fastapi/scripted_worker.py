"""A scripted stand-in for a coding agent. It calls no model, and always makes the same edits."""

from pathlib import Path


def edit(name: str, old: str, new: str) -> None:
    Path(name).write_text(Path(name).read_text().replace(old, new))


edit("pyproject.toml", '["fastapi", "uvicorn"]', '["fastapi", "python-slugify", "uvicorn"]')
edit("app/main.py", "import FastAPI\n\n", "import FastAPI\nfrom slugify import slugify\n\n")
edit("app/main.py", 'title.lower().replace(" ", "-")', "slugify(title)")
