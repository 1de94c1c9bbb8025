"""MkDocs hooks. The pages are written for a git host, where they link to files outside docs/."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
OUTSIDE = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "CITATION.cff", "notebooks/*.ipynb")


def on_files(files, config):
    """Bring those files in, with the README as the home page."""
    for pattern in OUTSIDE:
        for path in ROOT.glob(pattern):
            name = path.relative_to(ROOT).as_posix().replace("README", "index")
            files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """All pages are now in one folder. And here, a bar in a table's code span needs no escape."""
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown).replace(r"\|", "|")
