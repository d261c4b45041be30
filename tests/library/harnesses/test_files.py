"""Binary files go in byte for byte, and the judge is shown what came out."""

import io
import json
import zipfile

import docx
import openpyxl
import PIL.Image
import pptx
import pypdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.binary import is_binary, pack, unpack
from budwood.catalog.catalog import Catalog
from budwood.harnesses.documents.reader import read
from budwood.harnesses.documents.viewing import MOST_CHARACTERS, view_of
from support.agents import case, run
from support.folders import MemoryTree
from support.judging import is_fair_pass, is_screening, rubrics, screen, tagged
from support.model import Refusal, Use, in_turn
from support.repos import skill, skill_files

EVERY_BYTE = bytes(range(256))
FREEZING = "import openpyxl; b = openpyxl.Workbook(); b.active.freeze_panes = 'A2'; b.save('{}')"
DRAWING = "import PIL.Image; PIL.Image.new('RGB', (3000, 2000), 'red').save('plot.png')"


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def python(program):
    return Use("shell", command=f'python -c "{program}"')


def grades(*words):
    return json.dumps({"grades": [{"number": n, "reason": "So.", "meets_rubric": w} for n, w in enumerate(words, 1)]})


def images_in(request):
    content = request.body["messages"][-1]["content"]
    return [] if isinstance(content, str) else [part for part in content if part["type"] == "image_url"]


@settings(derandomize=True, max_examples=50)
@given(st.binary() | st.text().map(str.encode) | st.binary().map(lambda data: pack(b"\xff" + data).encode()))
def test_any_bytes_come_back_as_they_were(data):
    assert unpack(json.loads(json.dumps(pack(data)))) == data


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("evals/evals.json", '{"evals": [{"prompt": "Go", "files": [{"path": "a.bin", "source": "evals/a.bin"}], '
         '"assertions": ["Goes"]}]}'),
        ("evals/eval.yaml", "scenarios:\n- prompt: Go\n  rubric: [Goes]\n  setup:\n"
         "    files: [{path: a.bin, source: a.bin}]\n"),
    ],
)  # fmt: skip
def test_a_binary_input_and_a_binary_asset_reach_the_agent_byte_for_byte(model, name, cases):
    files = {"s/SKILL.md": skill("s"), f"s/{name}": cases}
    without = Catalog(MemoryTree(files)).find("s")
    entry = Catalog(MemoryTree(files | {"s/evals/a.bin": EVERY_BYTE, "s/assets/form.bin": EVERY_BYTE[::-1]})).find("s")
    model.task = in_turn(Use("shell", command="cat a.bin $SKILL_DIR/assets/form.bin | od -An -v -tx1 | tr -d ' \\n'"))
    model.judge = lambda request: grades("yes")

    outcome = run(entry.cases[0], entry.version)

    assert (EVERY_BYTE + EVERY_BYTE[::-1]).hex() in outcome.reply
    assert without.cases[0].key in entry.cases[0].keys
    assert entry.version.hash != without.version.hash == entry.version.hash_of_texts


def test_a_binary_input_over_the_limit_is_left_out_by_name():
    row = {"prompt": "Go", "files": ["evals/big.bin", "evals/small.bin"], "assertions": ["Goes"]}
    inputs = {"skills/s/evals/big.bin": b"\xff" * 5_000_001, "skills/s/evals/small.bin": b"\xff" * 2_000_000}

    entry = Catalog(MemoryTree(skill_files("s", evals=[row]) | inputs)).find("s")

    assert list(entry.cases[0].files) == ["evals/small.bin"]
    assert is_binary(entry.cases[0].files["evals/small.bin"])
    assert "big.bin`): too large" in entry.gaps[0]


def test_a_workbook_is_told_with_its_setup_values_formulas_and_formats():
    book = openpyxl.Workbook()
    for row in [("Item", "Cost"), *((f"Part {n}", n) for n in range(100)), ("Total", "=SUM(B2:B101)")]:
        book.active.append(row)
    book.active["A1"].font = openpyxl.styles.Font(bold=True)
    book.active["B2"].number_format = "0.00"
    book.active.column_dimensions["A"].width = 22
    chart = openpyxl.chart.BarChart()
    chart.add_data(openpyxl.chart.Reference(book.active, 2, 2, 2, 5))
    chart.title = "Costs"
    book.active.add_chart(chart, "D2")
    book.create_sheet("Later").freeze_panes = "B3"

    text = read("workbook", saved(book.save)).text

    first, later = text.split("Sheet 'Later'")
    assert "none of these: frozen panes" in first
    assert "Frozen panes: the top 2 row(s) and the first 1 column(s)" in later
    facts = ["A 22", "A1 'Item'", "bold", "number format 0.00", "B102 formula =SUM(B2:B101)", "BarChart titled 'Costs'"]
    assert [fact for fact in [*facts, "[Not shown: rows 41 to 97.]"] if fact not in text] == []


def test_a_document_a_deck_and_a_pdf_are_told_with_their_structure():
    document, deck, pdf = docx.Document(), pptx.Presentation(), pypdf.PdfWriter()
    document.add_heading("Results", 1)
    document.add_paragraph().add_run("Up a third").bold = True
    document.add_table(1, 2).cell(0, 1).text = "North"
    document.sections[0].footer.paragraphs[0].text = "Draft"
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Plan", "Speak slowly"
    page, words = pdf.add_blank_page(200, 100), pypdf.generic.ContentStream(None, pdf)
    words.set_data(b"BT /F1 12 Tf 10 50 Td (Invoice 7) Tj ET")
    page.replace_contents(words)
    font = b"<< /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> "
    page[pypdf.generic.NameObject("/Resources")] = pypdf.generic.read_object(io.BytesIO(font), pdf)
    pdf.add_outline_item(title="Start", page_number=0)

    told = {"document": document.save, "slide deck": deck.save, "PDF": pdf.write}
    text = "\n".join(read(name, saved(save)).text for name, save in told.items())

    facts = ["[Heading 1] Results", "bold 'Up a third'", "'' | 'North'", "Its footer: [Footer] Draft", "- title "]
    facts += ["'Plan'", "notes: 'Speak slowly'", "Bookmark: 'Start'", "Page 1, 200 x 100 points", "Invoice 7"]
    assert [fact for fact in facts if fact not in text] == []


@pytest.mark.parametrize("name", ["workbook", "document", "slide deck", "PDF", "image"])
@pytest.mark.parametrize("data", [b"", b"Item,Cost\n", saved(openpyxl.Workbook().save)[:900]], ids=len)
def test_a_broken_file_is_told_as_broken(name, data):
    assert read(name, data).text.startswith(f"[The file is broken: it is no {name}")


def test_a_secret_is_masked_beside_its_label_and_where_a_document_is_cut_short():
    password, token = "Zq8x!kLw93mTbv", "ghp_" + "a1B2c3D4e5F6" * 3
    book, document = openpyxl.Workbook(), docx.Document()
    book.active.append(("Password", password, "Owner"))
    label, value = document.add_table(1, 2).rows[0].cells
    label.text, value.text = "Password:", password
    document.add_paragraph(token)
    used = read("document", saved(document.save)).text.index(token)
    document.paragraphs[-1].text = f"{'.' * (MOST_CHARACTERS - used - 20)} {token}"

    cells, page = view_of("a.xlsx", saved(book.save)).text, view_of("a.docx", saved(document.save)).text

    assert "A1 'Password' | B1 '[secret]' | C1 'Owner'" in cells
    assert password not in page and token[:10] not in page


def test_a_zip_bomb_and_a_huge_image_are_not_opened():
    def bomb(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("xl/workbook.xml", bytes(101_000_000))

    huge = saved(lambda file: PIL.Image.new("1", (6000, 6000)).save(file, "PNG"))

    assert "[Not shown: it is a zip bomb" in view_of("a.xlsx", saved(bomb)).text
    assert read("image", huge).image is None


@pytest.mark.parametrize("path", ["out/a.xlsx", "../a.xlsx"])
def test_the_judge_is_shown_the_workbook_that_the_agent_wrote_and_not_its_input(model, path):
    clutter = Use("shell", command="mkdir -p .agent out; for n in $(seq 20); do echo > .agent/$n; done")
    model.task, model.judge = in_turn(clutter, python(FREEZING.format(path)), "Done."), lambda request: grades("yes")

    outcome = run(case(("llm-rubric", "Freezes"), files={"in.xlsx": pack(saved(openpyxl.Workbook().save))}))

    actions = tagged(model.asked("judge")[0], "actions")
    assert outcome.score == 1
    assert f"It wrote {path}:\nA workbook" in actions
    assert "Frozen panes: the top 1 row(s)" in actions
    assert "in.xlsx" not in actions


@pytest.mark.parametrize("answer", ["Green, black and yellow.", "I see no image.", Refusal(400, "no images here")])
def test_an_image_goes_only_to_a_judge_that_can_see_one(model, answer):
    def judge(request):
        return grades("yes" if images_in(request) else "unseen") if rubrics(request) else answer

    model.task, model.judge = in_turn(python(DRAWING), "Done."), judge

    outcome = run(case(("llm-rubric", "Is red")), kind="agent")

    sees = answer == "Green, black and yellow."
    assert outcome.score == (1 if sees else None)
    assert ("[Not shown: the picture itself.]" in model.asked("judge")[-1].user) != sees
    assert "PNG image of 3000 x 2000" in model.asked("judge")[-1].user


def test_the_judge_may_not_plead_blindness_when_it_was_shown_everything(model):
    model.task, model.judge = in_turn(Use("write", path="a.txt", content="Hi"), "Done."), lambda request: grades("no")

    assert run(case(("llm-rubric", "Is long")), kind="agent").score == 0
    assert "unseen" not in model.asked("judge")[0].text


def test_a_rubric_that_was_unseen_on_one_version_counts_for_neither(model, make_repo):
    def agent(request):
        command = "printf 'a\\0b' > a.dat" if "Hide it." in request.system else "echo plain > a.txt"
        return in_turn(Use("shell", command=command), "Done.")(request)

    def judge(request):
        if is_screening(request):
            return screen(request, lambda rubric: False)
        if rubrics(request) == ["Looks good"]:
            return grades("unseen" if "a.dat" in request.user else "no")
        return grades(*("yes" if is_fair_pass(r, tagged(request, "answer")) else "no" for r in rubrics(request)))

    row = {"prompt": "Draw", "assertions": ["Looks good", {"type": "contains", "value": "Done"}]}
    repo = make_repo(skill_files(evals=[row]), "harness: agent\nrepeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill(body="Repeat the word that you are given.\nHide it.\n")})
    model.task, model.judge = agent, judge

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert "scored 100% on 1 case, against 100% before" in ran.out
    assert "could not be shown" in " ".join(ran.out.split())
