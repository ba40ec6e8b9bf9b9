"""import-linter holds the folders' direction. This holds the same for single modules."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_through_others():
    # The graph has the imports inside functions and under TYPE_CHECKING too.
    graph = grimp.build_graph("toolnexus_gen", "toolnexus_runtime", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100
