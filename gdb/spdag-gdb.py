"""Adds `spdag-tasks` to gdb, which lists the tasks that are suspended. Load it with `source spdag-gdb.py`.

It needs no debug information for spdag and changes nothing in the program, so it also works on a core file. The layout
that it reads is that of wait_note, in src/fiber/wait_note.hpp.
"""

import struct
from typing import Iterator, List, NamedTuple, Optional, Set, Tuple

import gdb
import gdb.unwinder

# By wait_note::reason. The last of those is for a fiber that has no task.
REASONS = (
    "waits for the tasks that it has forked",
    "waits for the future, event or semaphore",
    "waits for the mutex or semaphore",
    "is ready, and waits for its turn on its thread",
)
NOTE = struct.Struct("7P")


class Note(NamedTuple):
    frame: int
    code: int
    top: int
    older: int
    reason: int
    waits_on: int
    is_woken_at: int


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def pointer(address: int) -> gdb.Value:
    return gdb.parse_and_eval(f"(void *) {address}")


def notes_of_selected_thread() -> Iterator[Note]:
    """Newest first."""
    address = int(gdb.parse_and_eval("*(unsigned long *) &spdag_v1_suspended"))
    while address != 0:
        note = Note(*NOTE.unpack(read(address, NOTE.size)))
        yield note
        address = note.older


class Detour(gdb.unwinder.Unwinder):
    """Makes a suspended task the caller of the thread's newest frame, so that gdb itself unwinds the task."""

    def __init__(self) -> None:
        super().__init__("spdag")
        self.route: Optional[Tuple[int, int, Note]] = None

    def __call__(self, pending: "gdb.PendingFrame") -> Optional["gdb.UnwindInfo"]:
        if self.route is None:
            return None
        pc, sp, note = self.route
        if (int(pending.read_register("pc")), int(pending.read_register("sp"))) != (pc, sp):
            return None
        is_x86 = "x86" in pending.architecture().name()
        info = pending.create_unwind_info(FrameId(pointer(note.top), pointer(pc)))
        info.add_saved_register("pc", pointer(note.code))
        info.add_saved_register("sp", pointer(note.top))
        info.add_saved_register("rbp" if is_x86 else "x29", pointer(note.frame))
        return info

    def frames(self, note: Note) -> Iterator[gdb.Frame]:
        newest = gdb.newest_frame()
        self.route = (newest.pc(), int(newest.read_register("sp")), note)
        gdb.invalidate_cached_frames()
        try:
            frame = gdb.newest_frame()
            while frame is not None and int(frame.read_register("sp")) != note.top:
                frame = frame.older()
            while frame is not None:
                yield frame
                frame = frame.older()
        finally:
            self.route = None
            gdb.invalidate_cached_frames()


def describe_frame(frame: gdb.Frame) -> str:
    line = frame.find_sal()
    place = f" at {line.symtab.filename}:{line.line}" if line.symtab is not None else ""
    return f"{frame.pc():#018x} in {frame.name() or '??'}{place}"


def backtrace(detour: Detour, note: Note, all_tops: Set[int]) -> List[str]:
    """A task that began on a stack of its own seems to be called by another task, whose frames are left out."""
    lines: List[str] = []
    last_change = None
    for frame in detour.frames(note):
        if last_change is not None and (frame.pc() == 0 or int(frame.read_register("sp")) in all_tops):
            return lines[:last_change]
        if frame.type() == gdb.SIGTRAMP_FRAME:
            last_change = len(lines)
        else:
            lines.append(describe_frame(frame))
    return lines


def describe_wait(note: Note) -> str:
    what = REASONS[note.reason] + (f" at {pointer(note.waits_on)}" if note.waits_on != 0 else "")
    return f"has been woken, but its thread is busy; it {what}" if read(note.is_woken_at, 1) != b"\0" else what


class ListTasks(gdb.Command):
    """List spdag's suspended tasks, each with what it waits for and its backtrace.
    Usage: spdag-tasks [FRAMES]
    FRAMES is the most frames to show of each task."""

    def __init__(self) -> None:
        super().__init__("spdag-tasks", gdb.COMMAND_STACK)
        self.detour = Detour()
        gdb.unwinder.register_unwinder(None, self.detour, replace=True)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if argument and not argument.isdecimal():
            raise gdb.GdbError(f"spdag-tasks takes a number of frames, not '{argument}'")
        selected = gdb.selected_thread()
        if selected is None:
            raise gdb.GdbError("spdag-tasks needs a program that is stopped, or a core file")
        try:
            count = self.list_tasks(int(argument) if argument else None)
        except gdb.error as error:
            raise gdb.GdbError(f"spdag-tasks cannot read spdag's state: {error}") from error
        finally:
            selected.switch()
        print(f"Suspended tasks: {count}")

    def list_tasks(self, most_frames: Optional[int]) -> int:
        count = 0
        for thread in sorted(gdb.selected_inferior().threads(), key=lambda each: each.num):
            thread.switch()
            notes = list(notes_of_selected_thread())
            all_tops = {note.top for note in notes}
            for note in reversed(notes):
                if note.reason == len(REASONS):
                    continue
                count += 1
                print(f"Task {count}, of thread {thread.num}, {describe_wait(note)}")
                lines = backtrace(self.detour, note, all_tops) if most_frames != 0 else []
                for depth, line in enumerate(lines[:most_frames]):
                    print(f"  #{depth:<2} {line}")
        return count


ListTasks()
