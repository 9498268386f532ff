"""The journal's process without ROS. It turns messages into records, clips and notifications."""

import json
import math
import sqlite3
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.overlay import marked
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import Activity, CorrectionResult, Joints, StopStage
from labrobfail_supervisor.files import sole_writer
from labrobfail_supervisor.journal import clips, history, outbox, run_history
from labrobfail_supervisor.journal.backfill import Backfill
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.heartbeat import Heartbeat
from labrobfail_supervisor.journal.incident import ClipState, Incident, Note, Record
from labrobfail_supervisor.journal.incident_tracker import IncidentTracker
from labrobfail_supervisor.journal.notifier import Notifier
from labrobfail_supervisor.journal.open_incident import wall_s
from labrobfail_supervisor.journal.ring_buffer import RingBuffer
from labrobfail_supervisor.journal.run_recordings import RunRecordings
from labrobfail_supervisor.journal.run_tracker import RunTracker
from labrobfail_supervisor.journal.spool import Spool
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.recordings.bag import Picture

HOUSEKEEPING_S, TALLY_S, RETRY_S = 0.25, 10.0, 1.0
MOST_UNWRITTEN = 10_000
ALIVE_AT = "alive_at"
_DISK_ERRORS = (sqlite3.Error, OSError)


class Recorder:
    """Writes the journal. Call `tick` several times a second. What a full disk refuses waits."""

    def __init__(self, folder: Path, config: JournalConfig, cell: str, now: Now) -> None:
        with ExitStack() as parts:
            parts.enter_context(sole_writer(folder, "journal"))
            self.journal = journal = Journal(folder, create=True)
            journal.set_fact(outbox.CONTACTS, json.dumps(list(config.notify.contacts)))
            clips.remove_partial(journal)
            self._heartbeat = Heartbeat(config.notify)
            parts.callback(self._heartbeat.close)
            parts.callback(Notifier(journal, config.notify, cell).close)
            self._pool = parts.enter_context(ThreadPoolExecutor(1, "clips"))
            self._parts = parts.pop_all()
        self._config, self._buffer = config, RingBuffer(config.clips)
        self._spool = Spool(journal.id, self._buffer.fine_s)
        self._parts.callback(self._spool.remove)
        for picture, at in self._spool.left_behind():
            self._buffer.add_picture(picture, at)
        unended = [record.incident for record in history.unended(journal)]
        alive_at = float(journal.fact(ALIVE_AT) or 0)
        self._tracker = IncidentTracker(config, self._buffer.when, unended, alive_at, now)
        self.cell = self._tracker.cell
        self.backfill = Backfill(self._tracker, journal, alive_at or wall_s(now))
        self._recordings = RunRecordings(journal, config.recordings)
        self._parts.callback(self._recordings.close)
        left_open = [each.run for each in run_history.select(journal, "ended_at IS NULL")]
        self.runs = RunTracker(self.cell, self._recordings, left_open, alive_at)
        self._onsets = {each.key: _onset(each) for each in unended}
        self._clip_job: Future[None] | None = None
        self._watched_s = defaultdict[str, float](float)
        self._ticked_s = now.monotonic_s
        self._housekeeping_s = self._retry_s = self._tidied_s = self._tallied_s = -math.inf
        self._errors = {"records": "", "clips": ""}

    def close(self, now: Now) -> None:
        """Write what is left, and cut each clip from the pictures that there are."""
        self._retry_s = self._tallied_s = -math.inf
        self.runs.close(now)
        self._write(now)
        for _ in range(3):
            self.wait_for_clips()
            self._housekeeping(now, closing=True)
        self._parts.close()

    def wait_for_clips(self) -> None:
        wait([self._clip_job] if self._clip_job else [])
        self._recordings.wait()

    def receive(self, message: object, now: Now) -> None:
        if isinstance(message, Picture):
            self._buffer.add_picture(message, wall_s(now))
            self._spool.add(message, wall_s(now))
        else:
            self._buffer.add(message, wall_s(now))
        if isinstance(message, CorrectionResult) and message.correction:
            # A supervisor that is killed as it sends one may have reached only the gate.
            self.backfill.add(message.correction, now, now)
        if not isinstance(message, Picture | Joints):
            self._tracker.receive(message, now)
            self.runs.receive(message, now)
            self._write(now)
        self._recordings.add(message, wall_s(now))

    def tick(self, now: Now) -> None:
        self._tracker.tick(now)
        self.runs.tick(now)
        elapsed_s, self._ticked_s = min(now.monotonic_s - self._ticked_s, 1.0), now.monotonic_s
        if self.cell.fresh_permit(now.monotonic_s):
            if self.cell.activity(now.monotonic_s) is not Activity.IDLE:
                self._watched_s[self.cell.mode] += elapsed_s
            if not self._errors["records"]:
                self._heartbeat.keep_alive()
        self._write(now)
        with suppress(*_DISK_ERRORS):
            while self.backfill.enter_next(now):
                self._write(now)
        next_clip = self._clip_job and self._clip_job.done()
        if next_clip or now.monotonic_s - self._housekeeping_s >= HOUSEKEEPING_S:
            self._housekeeping_s = now.monotonic_s
            self._housekeeping(now)

    def health(self) -> Health:
        values: dict[str, object] = {"folder": self.journal.folder, "id": self.journal.id}
        errors = [f"cannot write {what}: {why}" for what, why in self._errors.items() if why]
        warnings = [self._heartbeat.error, self._recordings.trouble]
        try:
            values["megabytes"] = megabytes = round(clips.used_bytes(self.journal) / 1e6, 1)
            over = megabytes > 1.2 * self._config.disk_megabytes + 5
            warnings.append("its records alone are over disk_megabytes" * over)
            failing = outbox.undelivered(self.journal) & self._config.notify.contacts.keys()
            warnings += [f"notifications to {name} do not get through" for name in sorted(failing)]
        except _DISK_ERRORS as error:
            errors.append(f"cannot read it: {error}")
        level = Level.ERROR if errors else Level.WARN if any(warnings) else Level.OK
        return Health("journal", level, "; ".join(filter(None, errors + warnings)) or "ok", values)

    def _write(self, now: Now) -> None:
        out, at, journal = self._tracker.out, wall_s(now), self.journal
        tally_due = now.monotonic_s - self._tallied_s > TALLY_S
        if not (out or self.runs.unwritten or tally_due) or now.monotonic_s < self._retry_s:
            return
        incidents = {each.key: each for each in out if isinstance(each, Incident)}
        notes = [each for each in out if isinstance(each, Note)][-MOST_UNWRITTEN:]
        try:
            with journal.change():
                for run in self.runs.unwritten.values():
                    journal.save_run(run)
                for incident in incidents.values():
                    self._save(incident, at)
                for note in notes:
                    journal.note(note)
                for mode, seconds in self._watched_s.items():
                    journal.count_watch(mode, seconds, at)
                for key in self.runs.mistaken:
                    journal.drop_run(key)
                journal.set_fact(ALIVE_AT, at)
        except _DISK_ERRORS as error:
            out[:] = [*incidents.values(), *notes]
            self._errors["records"], self._retry_s = str(error), now.monotonic_s + RETRY_S
            return
        out.clear()
        self._onsets |= {key: _onset(each) for key, each in incidents.items()}
        for key in (key for key, each in incidents.items() if each.ended_at):
            del self._onsets[key]
        self._watched_s.clear()
        self.runs.unwritten.clear()
        self.runs.mistaken.clear()
        self._errors["records"], self._tallied_s = "", now.monotonic_s

    def _save(self, incident: Incident, at: float) -> None:
        number = self.journal.save(incident)
        if incident.stage in (StopStage.ACKNOWLEDGED, StopStage.RESET) or incident.lifted:
            self.journal.acknowledge(number, incident.operator, at)
        # One that the backfill adds to has ended long ago, and keeps its picture.
        settled = incident.key not in self._onsets and history.picture(self.journal, number)
        if not settled and self._onsets.get(incident.key) != _onset(incident):
            self._keep_onset(number, incident)
            if incident.found_at:
                self.journal.db.execute(
                    "UPDATE incidents SET clip_state = 'wanted' WHERE id = ?", (number,)
                )
        if incident.ended_at is None or incident.key not in self._onsets:
            outbox.post_alert(self.journal, self._config.notify, number, incident, at)

    def _keep_onset(self, number: int, incident: Incident) -> None:
        feeds = self.cell.setup.cameras
        feed = feeds.get(incident.view) or next(iter(feeds.values()), None)
        view = feed.view if feed else ""
        if not (picture := self._buffer.nearest(incident.onset_at, view)):
            return
        try:
            pixels = Decoder().compressed(picture.jpeg)
        except InputError:
            return
        own = incident.view in feeds and picture.camera == view
        region = incident.region if own else ()
        self.journal.set_picture(number, encode_jpeg(marked(pixels, region)))

    def _housekeeping(self, now: Now, closing: bool = False) -> None:
        at, journal = wall_s(now), self.journal
        try:
            outbox.post_reminders(journal, self._config.notify, at)
            outbox.post_digest(journal, self._config.notify, at)
            if self._clip_job and not self._clip_job.done():
                return
            if finished := self._clip_job:
                self._clip_job = None
                finished.result()
                self._errors["clips"] = ""
            for record in history.select(journal, "clip_state IN ('wanted', 'early') ORDER BY id"):
                if self._cut(record, math.inf if closing else at):
                    self._tidied_s = -math.inf
                    return
            if now.monotonic_s - self._tidied_s > 60:
                self._tidied_s, cap_bytes = now.monotonic_s, self._config.disk_megabytes * 1e6
                self._clip_job = self._pool.submit(clips.make_room, journal, cap_bytes)
        except _DISK_ERRORS as error:
            self._errors["clips"], self._housekeeping_s = str(error), now.monotonic_s + 5 * RETRY_S

    def _cut(self, record: Record, at: float) -> bool:
        """What came before is written at once, and again with what came after. True if begun."""
        incident, config = record.incident, self._config.clips
        start, end = incident.onset_at - config.before_s, incident.noticed_at + config.after_s
        state = ClipState.WHOLE if at >= end else ClipState.EARLY
        if state is record.clip_state:
            return False
        clip = self._buffer.cut(start, end)
        # After a restart the buffer lacks the beginning, which the early clip has.
        if not clip or (record.clip and clip[0].at > max(record.clip_at + 1, incident.onset_at)):
            if state is ClipState.WHOLE:
                clips.mark_final(self.journal, record)
            return False
        if not record.has_picture:
            self._keep_onset(record.id, incident)
        protocol = self.cell.setup.protocol
        own = protocol if protocol and protocol.name == incident.stakes.protocol else None
        self._clip_job = self._pool.submit(clips.write_clip, self.journal, record, clip, own, state)
        return True


def _onset(incident: Incident) -> tuple[object, ...]:
    return incident.onset_at, incident.view, incident.region
