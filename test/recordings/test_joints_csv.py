"""Tables of joint positions, as people and their programs save them."""

import pytest
from video_files import write_video

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.opening import open_run

PLAIN = "time_s,elbow,grip\n0,-1.5,0\n0.25,-1.25,0.5\n0.5,-1,1\n"
EXPECTED = [
    Joints(0, {"elbow": -1.5, "grip": 0}),
    Joints(250_000_000, {"elbow": -1.25, "grip": 0.5}),
    Joints(500_000_000, {"elbow": -1, "grip": 1}),
]


def timed(header, *times):
    rows = zip([header, *times], PLAIN.splitlines(), strict=True)
    return "".join(f"{time},{row.partition(',')[2]}\n" for time, row in rows)


def read(folder, text, encoding="utf-8"):
    write_video(folder / "video.mp4", 3)
    (folder / "joints.csv").write_bytes(text.encode(encoding))
    run = open_run(folder)
    return [each for each in run if isinstance(each, Joints)], run.warnings


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace("\n", "\n\n,,\n"),
        "Arm log, day 2\n" + PLAIN.replace("grip\n", "grip\ns,rad,rad\n") + "# the end\n",
        "# " + PLAIN,
        PLAIN + "0.75,9,9\n",
        timed("Time (s)", 0, 0.25, 0.5),
        timed("t", 5000, 5000.25, 5000.5),
        timed("time_ms", 0, 250, 500),
        timed("timestamp", 1772366400.1, 1772366400.35, 1772366400.6),
        timed("timestamp", 1772366400000, 1772366400250, 1772366400500),
        timed("stamp", 1772366400000000000, 1772366400250000000, 1772366400500000000),
        timed("sec,nanosec", "7,750000000", "8,0", "8,250000000"),
        timed("time", *(f"2026-03-01T12:00:00.{part}" for part in ("00", "25", "50"))),
        timed("frame", 0, 1, 2),
        timed("", 0, 1, 2) + "3,9,9\n",
        timed("t,elbow_velocity", "0,9", "0.25,9", "0.5,9"),
    ],
)
def test_each_form_gives_the_same_states(text, tmp_path):
    assert read(tmp_path, text) == (EXPECTED, [])


def test_a_spreadsheets_unicode_text_is_read(tmp_path):
    assert read(tmp_path, PLAIN.replace(",", "\t"), "utf-16") == (EXPECTED, [])


def test_a_table_that_outlasts_its_video_gets_a_warning(tmp_path):
    joints, [warning] = read(tmp_path, timed("t", 0, 5, 10))
    assert (joints, "joints.csv ends at 10.0 s" in warning) == (EXPECTED[:1], True)


def test_a_column_of_words_is_left_out_with_a_warning(tmp_path):
    joints, [warning] = read(tmp_path, timed("remark", "start", "", "end"))
    assert (joints, "the column remark" in warning) == (EXPECTED, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows of numbers"),
        ("0,1\n0.25,1\n", "line 1: a row of joint names must come first"),
        ("time\n0\n", "no column of joint positions"),
        (PLAIN.replace("grip", "elbow"), "two columns called 'elbow'"),
        (PLAIN.replace("-1.25", "nan"), "line 3: elbow is 'nan'"),
        (PLAIN.replace("-1.25", ""), "line 3: elbow has no value"),
        (PLAIN.replace(".", ","), "line 2: 4 values for 3 columns"),
        (timed("t", "#DIV/0!", 0.25, 0.5), "line 2: t is '#DIV/0!'"),
        (timed("t", 0, 0.5, 0.25), "line 4: its time is before"),
        (timed("t", 0, 250, 500), "call their column time_ms"),
        ("elbow\n" + "1\n" * 9, "a row for each of the 3 frames of video.mp4, but has 9"),
    ],
)
def test_what_cannot_be_read_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
