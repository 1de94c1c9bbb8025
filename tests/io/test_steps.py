"""The folders of io/ are its steps, and its imports go round in no circle."""

import re
from graphlib import TopologicalSorter

from tests.test_docs import PAGES, ROOT, imported_names

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in ROOT.glob("gpuboruta/io/**/[a-z]*.py")
}


def imported_modules(module):
    names = set(imported_names(MODULES[module]))
    return (names | {name.rpartition(".")[0] for name in names}) & set(MODULES)


def test_a_step_imports_only_from_the_steps_below_it():
    section = PAGES["CONTRIBUTING"].read_text(encoding="utf-8").split("## Adding a reader")[1]
    steps = re.findall(r"^\| `(\w+)/` \|", section.split("\n## ")[0], re.MULTILINE)
    assert set(steps) == {path.parent.name for path in ROOT.glob("gpuboruta/io/*/__init__.py")}

    def depth(module):
        folder = module.split(".")[2]
        return steps.index(folder) if folder in steps else -1

    graph = {module: imported_modules(module) for module in MODULES}
    assert not [(m, other) for m in graph for other in graph[m] if depth(other) < depth(m)]
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)
