import io
from xml.etree import ElementTree

import pytest
from pytest import approx

from profkit.errors import InputError
from profkit.report.export import svg
from tests.support.profiles import analyze, make_profile


def picture(weights):
    file = io.BytesIO()
    svg.write(analyze(make_profile([(path, w, 1, 0) for path, w in weights.items()])), file)
    return ElementTree.fromstring(file.getvalue())


def boxes(root):
    return {g[0].text: g[1] for g in root.iterfind("{*}g/{*}g")}


def test_boxes_are_as_wide_as_their_share_with_the_heaviest_first():
    found = boxes(picture({"main;small": 250, "main;large": 500, "main": 250}))
    places = {hint: [float(box.get(key)) for key in ("x", "width")] for hint, box in found.items()}
    assert places == {
        "all (1,000 ns, 100.0%)": approx([0, 1200], abs=1),
        "main (1,000 ns, 100.0%)": approx([0, 1200], abs=1),
        "large (500 ns, 50.0%)": approx([0, 600], abs=1),
        "small (250 ns, 25.0%)": approx([600, 300], abs=1),
    }


def test_names_stay_text():
    root = picture({"</title><script>a&b</script>\x01\udcff": 1})
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert tags == {"svg", "g", "rect", "text", "title"}
    assert "</title><script>a&b</script>\ufffd\ufffd (1 ns, 100.0%)" in boxes(root)


def test_a_stack_of_2000_frames_is_drawn_whole():
    assert len(boxes(picture({";".join(f"f{n}" for n in range(2000)): 1}))) == 2001


def test_a_profile_without_samples_is_refused():
    with pytest.raises(InputError, match="needs samples"):
        picture({})
