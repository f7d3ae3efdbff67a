import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from mdoc.errors import MdocError
from mdoc.pdf import Document
from tests.core.records.clinic import photo

ROOT = Path(__file__).parents[2]
PHONE = Path(sys.prefix).with_name(".venv-phone") / "bin/python"
NOTO = "/usr/share/fonts/truetype/noto/NotoSans{}-Regular.ttf"
CJK = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"
SHAPED = {
    "क्षत्रियप्रिया": NOTO.format("Devanagari"),
    "শ্রীকৃষ্ণকৌশিক": NOTO.format("Bengali"),
    "ஸ்ரீகௌரிபொன்னி": NOTO.format("Tamil"),
    "ශ්‍රීකෞෂල්‍යා": NOTO.format("Sinhala"),
    "عبدالرحمن": NOTO.format("Arabic"),
}
NAMES = SHAPED | {"น้ำผึ้งที่ปู่": NOTO.format("Thai"), "王芳": CJK, "山田さくら": CJK, "김민준": CJK}
ONE_NAME_A_PAGE = """
import sys
from mdoc.pdf import Document
document = Document("names", size=40)
for name in sys.argv[1:]:
    document.paragraph(name)
    document.add_page()
sys.stdout.buffer.write(document.to_bytes())
"""


def poppler(tool, document, *options):
    return subprocess.run([tool, *options], input=document, capture_output=True, check=True).stdout


def pages(document):
    text = poppler("pdftotext", document, "-layout", "-", "-").decode()
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def rendered(document, page=1, dpi=60):
    ppm = poppler("pdftoppm", document, "-r", str(dpi), "-f", str(page), "-singlefile", "-")
    return Image.open(io.BytesIO(ppm)).convert("RGB")


def printed(text, **options):
    document = Document("test", **options)
    document.paragraph(text)
    return document


def likeness(one, other):
    """The correlation of two pictures' ink, each cut to its own bounds."""
    inks = []
    for image in one, other:
        ink = ImageOps.invert(image.convert("L"))
        ink = ink.crop(ink.point(lambda level: level > 100).getbbox()).resize((240, 60))
        inks.append(np.asarray(ink.filter(ImageFilter.GaussianBlur(1.5))).ravel())
    return np.corrcoef(*inks)[0, 1]


def by_pillow(name, layout=ImageFont.Layout.RAQM):
    image = Image.new("L", (900, 200), 255)
    ImageDraw.Draw(image).text((20, 30), name, 0, ImageFont.truetype(NAMES[name], 80, layout_engine=layout))
    return image


@pytest.mark.slow
@pytest.mark.parametrize("python", [sys.executable, PHONE], ids=["computer", "phone"])
def test_a_name_in_each_script_looks_as_another_shaper_draws_it(python):
    command = [python, "-c", ONE_NAME_A_PAGE, *NAMES]
    made = subprocess.run(command, env={"PYTHONPATH": ROOT / "core"}, capture_output=True, check=True).stdout
    for number, (name, text) in enumerate(zip(NAMES, pages(made), strict=False), 1):
        top = rendered(made, number, dpi=120).crop((0, 0, 990, 300))
        assert likeness(top, by_pillow(name)) > 0.93, name
        if name in SHAPED:
            assert likeness(top, by_pillow(name, ImageFont.Layout.BASIC)) < 0.7, name
        assert name in text.replace(" ", "")


@pytest.mark.slow
def test_the_picture_of_a_page_is_the_page_of_the_pdf():
    document = Document("test", simulated=True, paper="Letter", size=14)
    document.banner("प्रिया and فاطمة", "Some words. " * 20)
    document.grid(["One", "Two"], [["王芳", "Some more words. " * 6]])
    document.pictures([("A photo", photo())])
    page = rendered(document.to_bytes(), dpi=100)
    assert page.size == (850, 1100)
    assert likeness(page, document.to_image(0, 850)) > 0.97


def test_an_arabic_name_reads_from_the_right_and_leaves_its_sentence_in_order():
    (marks,) = printed("فاطمة الزهراء, born 1961").pages
    assert [mark.run.text for mark in marks] == ["الزهراء", " ", "فاطمة", ", born 1961"]


def test_an_arabic_note_starts_at_the_right_margin_and_runs_on_past_a_latin_word():
    document = printed("قرحة HPV مؤلمة")
    (marks,) = document.pages
    assert [mark.run.text.strip() for mark in marks if mark.run.text.strip()] == ["مؤلمة", "HPV", "قرحة"]
    assert marks[-1].x + marks[-1].width == pytest.approx(document.left + document.width)


def test_text_without_spaces_wraps_inside_the_margins_and_keeps_each_letter_with_its_marks():
    document = printed("น้ำผึ้งที่ปู่" * 60)
    (marks,) = document.pages
    assert "".join(mark.run.text for mark in marks) == "น้ำผึ้งที่ปู่" * 60
    assert len(marks) > 2
    assert all(mark.width <= document.width and mark.run.text[0] in "นำผงทป" for mark in marks)


def test_latin_greek_and_cyrillic_print_as_they_are():
    text = "Łąka Şğı Nguyễn Ɗəŋ Δοκιμή Ἀθῆναι Тест Ґїє Қәң {nb} **bold** [a](b) <i> (c) \\"
    assert pages(printed(text).to_bytes()) == [text]


def test_a_named_font_comes_before_the_systems_and_must_be_a_font():
    serif = Path("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf")
    expected = Image.new("L", (400, 200), 255)
    ImageDraw.Draw(expected).text((20, 30), "Փորձ", 0, ImageFont.truetype(serif, 80))
    named, usual = (rendered(printed("Փորձ", font=font, size=40).to_bytes()) for font in (serif, None))
    assert likeness(named, expected) > 0.93 > likeness(usual, expected)
    with pytest.raises(MdocError, match="not a readable font"):
        printed("test", font=Path(__file__))
