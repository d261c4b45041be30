from budwood.base.values import Value
from budwood.gates.finding import finding_of
from budwood.harnesses.rules import Rules
from budwood.search.asking import ask_for
from budwood.search.moves import Moves
from budwood.search.terms import check_spelling


class GlossaryRules(Rules):
    def check(self, before, after, limits):
        faults = ["A line defines no term." for line in after.text.splitlines() if ": " not in line]
        return [finding_of("definitions", faults, "Every line defines a term.")]

    def check_edit(self, baseline, files):
        return check_spelling(baseline, files)

    def loaded(self, version, neighbour):
        return version.without_skill().model_copy(update={"preamble": version.files})


class _Definition(Value):
    line: str


class GlossaryMoves(Moves):
    is_reviewed = False

    def offer(self, at):
        def define():
            added = ask_for(_Definition, "Define one more term.", {"glossary": at.parent.text}, at.ask)
            return self.reworded(at, lambda text: f"{text}{added.line}\n")

        return {"patch": define}

    def reworded(self, at, change):
        return at.parent.with_files({at.parent.main: change(at.parent.text)})


RULES = GlossaryRules()
MOVES = GlossaryMoves()
