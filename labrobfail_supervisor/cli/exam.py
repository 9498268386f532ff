"""`labrobfail exam`."""

import signal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labrobfail_supervisor.cli.bench import VlmUrl
from labrobfail_supervisor.cli.jobs import Workers, progress_bar, runner
from labrobfail_supervisor.cli.review import VlmDeadline, VlmModel
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from labrobfail_supervisor.exam.examinees import Examinee
    from labrobfail_supervisor.exam.question import QuestionSet

MOST_NAMED = 20
FEW_QUESTIONS = 28
"""So few are made sooner than workers can start."""


class Exam(StrEnum):
    EXPVID = "expvid"
    BEAKER = "beaker"
    SIM = "sim"


class Answerer(StrEnum):
    VLM = "vlm"
    REFLEX = "reflex"
    RANDOM = "random"
    TRUTH = "truth"


class Captions(StrEnum):
    NONE = "none"
    ONLY = "only"
    ADDED = "added"


class Coordinates(StrEnum):
    PIXELS = "pixels"
    UNIT = "0-1"
    THOUSAND = "0-1000"


def _option(words: str, least: int | None = None, most: int | None = None) -> Any:
    return typer.Option(help=words, min=least, max=most)


def exam(
    which: Annotated[Exam, typer.Argument(metavar="expvid|beaker|sim", help="Which exam.")],
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="ExpVid's folder, or a BEAKER file.")
    ] = None,
    vlm_url: VlmUrl = "",
    vlm_model: VlmModel = "",
    vlm_deadline_s: VlmDeadline = 300.0,
    questions: Annotated[
        int | None, _option("In all, spread over the tasks. By default all, or 140 of sim.", 1)
    ] = None,
    seed: Annotated[int, _option("Makes the questions, or draws them.", 0)] = 0,
    answerer: Annotated[Answerer, _option("What answers; only vlm needs a server.")] = Answerer.VLM,
    blind: Annotated[bool, typer.Option("--blind", help="The control: show no pictures.")] = False,
    captions: Annotated[Captions, _option("For beaker: instead of pictures, or too.")] = (
        Captions.NONE
    ),
    coordinates: Annotated[
        Coordinates, _option("How points are asked for and read. Pixels are of the picture sent.")
    ] = Coordinates.THOUSAND,
    frames: Annotated[
        int | None, _option("Of each video; by default by its task.", 1, 1024)
    ] = None,
    grids: Annotated[bool | None, _option("Four frames to a picture; by default by task.")] = None,
    size_px: Annotated[int, _option("The longest side of a picture sent.", 64, 8192)] = 768,
    max_tokens: Annotated[int, _option("Of a reply, thinking included.", 1)] = 512,
    judge_url: Annotated[str, _option("A server whose model scores the blanks.")] = "",
    judge_model: Annotated[str, _option("On --judge-url, or else on --vlm-url.")] = "",
    reflex: Annotated[bool, _option("In sim, also score reflex on the pointing tasks.")] = True,
    concurrency: Annotated[int, _option("Requests in flight.", 1, 256)] = 4,
    fresh: Annotated[bool, typer.Option("--fresh", help="Drop this model's kept replies.")] = False,
    out: Annotated[Path, _option("Folder for replies, results and the report.")] = Path("out/exam"),
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Score how well a served model understands a lab. The same command resumes.

    The report compares every model that has taken the exam with the same --out.

    Example: labrobfail exam sim --vlm-url http://127.0.0.1:8000/v1 --questions 28
    """
    from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, local_url
    from labrobfail_supervisor.exam import examinees, judge
    from labrobfail_supervisor.exam.conditions import Conditions
    from labrobfail_supervisor.exam.report import publish
    from labrobfail_supervisor.exam.runner import run_exam
    from labrobfail_supervisor.exam.server import ServedModel

    _check(which, path, answerer, captions, blind, bool(vlm_url or vlm_model))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    out, url = out.expanduser(), vlm_url or local_url()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    conditions = Conditions(
        blind=blind,
        captions=captions.value,
        coordinates=coordinates.value,
        frames=frames,
        grids=grids,
        size_px=size_px,
        max_tokens=max_tokens,
    )
    question_set = _read(which, path.expanduser(), questions, seed) if path else None
    examinee = examinees.guessing(seed) if answerer is Answerer.RANDOM else examinees.truthful()
    if answerer is Answerer.VLM:
        examinee = examinees.served(ServedModel(url, vlm_model, vlm_deadline_s, out, fresh))
    judge_server = None
    if (judge_url or judge_model) and question_set:
        key = judge.KEY_VARIABLE if judge_url not in ("", url) else KEY_VARIABLE
        try:
            judge_server = ServedModel(
                judge_url or url, judge_model, vlm_deadline_s, out, fresh, key, "verdicts"
            )
        except InputError as error:
            raise InputError(f"the judge: {error}") from None
    question_set = question_set or _make(questions, seed, workers)

    def run_and_publish(model: examinees.Examinee, shown: Conditions) -> dict[str, Any]:
        with progress_bar(f"questions put to {model.name}", log_end=True) as show:
            marks = run_exam(question_set, model, shown, judge_server, concurrency, show)
        if not any(mark.score is not None for mark in marks):
            why = marks[0].problem if marks else "none is for it"
            raise InputError(f"{model.name} answered none of the {len(marks)} questions: {why}")
        return publish(out, question_set, model, shown, judge_server, marks)

    if answerer is Answerer.REFLEX:
        report = run_and_publish(_reflex(not blind), conditions)
    else:
        report = run_and_publish(examinee, conditions)
        if reflex and any(question.cell for question in question_set.questions):
            report["reflex"] = run_and_publish(_reflex(True), Conditions())
    _warn(report)
    (print_json if as_json else _print)(report)


def _check(
    which: Exam,
    path: Path | None,
    answerer: Answerer,
    captions: Captions,
    blind: bool,
    names_a_server: bool,
) -> None:
    mistakes = {
        "`exam sim` makes its own questions, and takes no path": which is Exam.SIM and path,
        "give the folder that holds ExpVid's annotations/": which is Exam.EXPVID and not path,
        "give the file of questions; docs/exam.md has its format": which is Exam.BEAKER
        and not path,
        "reflex can answer only `exam sim`": answerer is Answerer.REFLEX and which is not Exam.SIM,
        "--captions is for `exam beaker`": captions != "none" and which is not Exam.BEAKER,
        "for captions without pictures, give --captions only": blind and captions != "none",
        f"--answerer {answerer} asks no server": names_a_server and answerer is not Answerer.VLM,
    }
    if made := [words for words, is_made in mistakes.items() if is_made]:
        raise InputError(made[0])


def _read(which: Exam, path: Path, count: int | None, seed: int) -> "QuestionSet":
    from labrobfail_supervisor.exam.beaker import read_beaker
    from labrobfail_supervisor.exam.expvid import read_expvid

    return (read_expvid if which is Exam.EXPVID else read_beaker)(path, count, seed)


def _make(count: int | None, seed: int, workers: int | None) -> "QuestionSet":
    from labrobfail_supervisor.exam.sim.question_set import USUAL_QUESTIONS, make_question_set

    count = count or USUAL_QUESTIONS
    run = None if count <= FEW_QUESTIONS or workers == 1 else runner(workers)
    with progress_bar("questions made", log_end=True) as show:
        return make_question_set(count, seed, run, show)


def _reflex(sighted: bool) -> "Examinee":
    from labrobfail_supervisor.exam.sim.reflex import reflex

    return reflex(sighted)


def _warn(report: dict[str, Any]) -> None:
    for problem in report["problems"][:MOST_NAMED]:
        messages.print(f"warning: {problem}")
    if more := report["problems"][MOST_NAMED:]:
        messages.print(f"warning: and {len(more)} more, which {report['json']} names")
    if report["absent_tasks"]:
        messages.print(f"warning: there is no file for {', '.join(report['absent_tasks'])}")
    for key, words in (
        ("errors", "warning: {} met a server's error and are not scored; run it again for them"),
        ("unparsed", "warning: {} of the replies could not be parsed, and count as wrong"),
        ("cut_off", "warning: {} of the replies ended at --max-tokens"),
        ("off_picture", "warning: {} of the answers point off the picture; check --coordinates"),
        ("reused", "{} of the replies are from an earlier run; --fresh asks again"),
    ):
        if report[key]:
            messages.print(words.format(report[key]))


def _print(report: dict[str, Any]) -> None:
    from labrobfail_supervisor.evaluation.pages import worded

    for each in filter(None, (report, report.get("reflex"))):
        counts = (f"{each[key]} {key}" for key in ("unparsed", "errors", "skipped", "bad_rows"))
        results.print(
            f"{each['model']} on {each['exam']}, in percent: {each['answered']} of "
            f"{each['questions']} answered; {', '.join(counts).replace('_', ' ')}"
        )
        for task, figure in each["figures"].items():
            chance = "" if (level := each["chance"][task]) is None else f"chance {100 * level:.1f}"
            results.print(f"  {task:25} {worded(figure):32} {chance}".rstrip())
            if run := each["execution"].get(task):
                results.print(f"    {'executed':23} {worded(run['success'])}")
                results.print(f"    {'AUROC for that':23} {worded(run['auroc'])}")
    if report["exam"] != Exam.SIM:
        results.print(f"Blanks are scored by {report['blanks_scored_by']}.")
    results.print(f"The report is {report['html']}")
