from budwood.artifacts.model import Artifact, Version
from budwood.cases import native
from budwood.cases.suite import read_native_suite
from budwood.catalog.catalog import Finder
from budwood.catalog.entry import Entry
from budwood.pipeline.kind import Kind
from budwood.reports.wording import Wording


class GlossaryFinder(Finder):
    def find(self, catalog, settings):
        return [_entry(catalog, path) for path in sorted(catalog.tree.paths) if path.endswith(".glossary")]

    def changed(self, base, head, paths):
        had = [entry for entry in base.of_kind("glossary") if entry.artifact.path in paths]
        return [(entry, new) for entry in had if (new := head.at(entry.artifact.path))]


class GlossaryKind(Kind):
    has_written_cases = False

    def gaps(self, context, subject):
        return ["Terms that no case uses: nothing checks their definitions."]


class GlossaryWording(Wording):
    def reach(self, result):
        return "every request that uses one of its terms"


def _entry(catalog, path):
    name = path.removesuffix(".glossary")
    suite = read_native_suite(catalog.case_files, [f"evals/{name}.json"], path, native.read)
    return Entry(
        Artifact(kind="glossary", name=name, path=path),
        Version(kind="glossary", main=path, files={path: catalog.tree.read(path).decode()}),
        cases=tuple(suite.cases),
        case_files=tuple(suite.files),
    )


FINDER = GlossaryFinder()
KIND = GlossaryKind()
WORDING = GlossaryWording()
