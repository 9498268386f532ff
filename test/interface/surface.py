"""What could be public, read from the code: for each owner, its members and what each is."""

import inspect
import re
from enum import EnumType
from typing import get_type_hints

import typer
from interface import graph, web
from interface.schemas import model_keys, shown

from labrobfail_supervisor import api, envs, gate
from labrobfail_supervisor.cli.main import app
from labrobfail_supervisor.console.config import ConsoleConfig
from labrobfail_supervisor.core import signals, taxonomy, verdict
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.evaluation.bench.run import INPUTS
from labrobfail_supervisor.exam.beaker import DIMENSIONS, Item
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.presets import preset_files
from labrobfail_supervisor.journal import incident
from labrobfail_supervisor.journal.cell_state import CellCondition
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import Labels
from labrobfail_supervisor.sim.faults import CAUSES
from labrobfail_supervisor.sim.scenario import BUILT_IN
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.training.vlm import settings as tuning

# Only the files whose keys the docs show. test_samples.py covers those that programs write.
DOCUMENTS = {
    "supervisor config": SupervisorConfig,
    "executor config": ExecutorConfig,
    "guard config": GuardConfig,
    "journal config": JournalConfig,
    "console config": ConsoleConfig,
    "protocol": Protocol,
    "labels": Labels,
    "data set index": IndexEntry,
    "BEAKER question": Item,
}
_VALUES = {
    "phase": signals.Phase,
    "mode": signals.Mode,
    "motion": signals.Motion,
    "source": signals.Source,
    "stage": signals.StopStage,
    "resumption": signals.Resumption,
    "outcome": signals.CorrectionOutcome,
    "state": verdict.State,
    "action": verdict.Action,
    "response": verdict.Response,
    "category": taxonomy.Category,
    "failure type": taxonomy.FailureType,
    "severity": taxonomy.Severity,
    "cell state": CellCondition,
    "incident kind": incident.IncidentKind,
    "label": incident.Judgement,
    "split": Split,
    "bench inputs": INPUTS,
    "BEAKER task": DIMENSIONS,
    "finetune preset": tuning.PRESETS,
    "device preset": preset_files(),
    "skill": SKILLS,
    "scenario": BUILT_IN,
    "cause": [cause.name for cause in CAUSES],
}


def collect():
    parts = (commands, documents, values, python, web.http, graph.messages, graph.parameters)
    parts += (graph.launch_arguments, graph.endpoints)
    return {owner: members for part in parts for owner, members in part().items()}


def commands(application=app):
    found = {}
    for name, command in typer.main.get_command(application).commands.items():
        members = found[f"command {name}"] = {}
        kinds = get_type_hints(inspect.unwrap(command.callback))
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            spellings, kind = [*each.opts, *each.secondary_opts], kinds[each.name]
            if each in arguments:
                spellings = [f"argument {arguments.index(each) + 1}"]
            default = "required" if each.required else f"default {shown(each.default)}"
            word = "choice" if isinstance(kind, EnumType) else _type(kind).removesuffix(" | None")
            members |= dict.fromkeys(spellings, f"{word}, {default}")
            members |= {f"${each.envvar}": f"for {spellings[0]}"} if each.envvar else {}
            for choice in kind if isinstance(kind, EnumType) else ():
                members[f"{spellings[0]} = {choice}"] = "choice"
    return found


def documents():
    found = {}
    for name, model in DOCUMENTS.items():
        found |= model_keys(f"file {name}", model, {"Protocol": "protocol"})
    return found


def values():
    return {
        f"values of {name}": dict.fromkeys(map(str, choices), "choice")
        for name, choices in _VALUES.items()
    }


def python():
    found = {}
    for name, kind in ((n, getattr(each, n)) for each in (gate, api, envs) for n in each.__all__):
        if inspect.isfunction(kind):
            found[f"python {name}"] = _signature(kind, skipped=0)
            continue
        if isinstance(kind, EnumType):
            continue
        members = found[f"python {name}"] = {"(base)": kind.__base__.__name__}
        for key, member in vars(kind).items():
            if key.startswith("_") and key not in ("__init__", "__enter__", "__exit__"):
                continue
            if isinstance(member, property):
                members[key] = (
                    f"property, {_type(inspect.signature(member.fget).return_annotation)}"
                )
            elif inspect.isfunction(member):
                members[key] = f"method, gives {_type(inspect.signature(member).return_annotation)}"
                if key not in ("__enter__", "__exit__"):
                    found[f"python {name}.{key}"] = _signature(member)
    return found


def _signature(method, skipped=1):
    found = {}
    for number, each in enumerate(list(inspect.signature(method).parameters.values())[skipped:], 1):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {number}"
        default = "required" if each.default is each.empty else f"default {shown(each.default)}"
        found[each.name] = f"{place}, {_type(each.annotation)}, {default}"
    return found


def _type(annotation):
    """Without the modules, which are internal or differ between Pythons."""
    return re.sub(r"(\w+\.)+", "", inspect.formatannotation(annotation))
