"""The results as Markdown tables. docs/performance.md explains their columns."""

from collections.abc import Iterable, Iterator

from .measure import Result, Timing

COLUMNS = (
    "Workload",
    "Contender",
    "Seconds",
    "Range",
    "Ratio",
    "Floor",
    "Aim",
    "MiB",
    "Kernel",
    "Idle",
)
SUMMARY_COLUMNS = ("Workload", "Our seconds", "Fastest peer", "Its seconds", "Ratio", "Our MiB")
Row = dict[str, str]


def table(results: list[Result], cores: int) -> str:
    ours = {result.workload.name: result.timings[0] for result in results if result.timings}
    return _markdown(COLUMNS, (row for result in results for row in _rows(result, ours, cores)))


def summary(results: list[Result]) -> str:
    """The table for users, which has one row for each workload and no floors or aims."""
    return _markdown(SUMMARY_COLUMNS, map(_summary_row, results))


def _summary_row(result: Result) -> Row:
    row = {"Workload": f"`{result.workload.name}`: {result.workload.about}"}
    if result.problems:
        return row | {"Our seconds": _problem(result)}
    ours, *peers = result.timings
    row["Our seconds"] = _seconds(ours.seconds)
    if not result.workload.on_cluster:
        row["Our MiB"] = f"{ours.peak_mib:.0f}"
    if fastest := min(peers, key=lambda peer: peer.seconds, default=None):
        row["Fastest peer"] = fastest.contender.name
        row["Its seconds"] = _seconds(fastest.seconds)
        row["Ratio"] = f"{fastest.seconds / ours.seconds:.2f}"
    return row


def _problem(result: Result) -> str:
    return "ANSWER DIFFERS" if result.timings else "FAILED"


def _markdown(columns: tuple[str, ...], body: Iterable[Row]) -> str:
    rows = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)


def _rows(result: Result, our_timings: dict[str, Timing], cores: int) -> Iterator[Row]:
    workload = result.workload
    if result.problems:
        yield {"Workload": workload.name, "Contender": _problem(result)}
        return
    ours, *peers = result.timings
    own = {"Workload": workload.name, "Contender": ours.contender.name} | _times(ours)
    # On a cluster only the client is our child, and its use of the machine says nothing.
    if not workload.on_cluster:
        own |= _use(ours, cores)
    if limit := workload.peak_limit_mib:
        own["Floor"] = _verdict(f"< {limit} MiB", ours.peak_mib < limit)
    if limit := workload.time_limit_ms:
        own["Floor"] = _verdict(f"< {limit} ms", ours.seconds * 1000 < limit)
    yield own
    if not peers and not workload.expected:
        yield {"Contender": "answer unchecked"}
    for peer in peers:
        yield _against(ours, peer, peer.contender.name, peer.contender.floor, peer.contender.aim)
    if workload.baseline and workload.baseline[0] in our_timings:
        name, floor = workload.baseline
        yield _against(ours, our_timings[name], name, floor, None)


def _use(timing: Timing, cores: int) -> Row:
    user, kernel = map(sum, zip(*(run.processor for run in timing.runs), strict=True))
    seconds = sum(run.seconds for run in timing.runs)
    # If the rest of the time used every core, this much of it used only one.
    idle = (cores - (user + kernel) / seconds) / max(1, cores - 1)
    return {
        "MiB": f"{timing.peak_mib:.0f}",
        "Kernel": f"{kernel / (user + kernel):.0%}",
        "Idle": f"{min(1, max(0, idle)):.0%}",
    }


def _against(ours: Timing, other: Timing, name: str, floor: float | None, aim: float | None) -> Row:
    ratio = other.seconds / ours.seconds
    targets = {"Floor": floor, "Aim": aim}
    return {"Contender": name, **_times(other), "Ratio": f"{ratio:.2f}"} | {
        column: _verdict(f"{least:g}", ratio >= least) for column, least in targets.items() if least
    }


def _verdict(target: str, is_met: bool) -> str:
    return f"{target} {'met' if is_met else 'MISSED'}"


def _times(timing: Timing) -> Row:
    each = [run.seconds for run in timing.runs]
    extremes = f"{_seconds(min(each))} to {_seconds(max(each))}" if len(each) > 1 else "one run"
    return {"Seconds": _seconds(timing.seconds), "Range": extremes}


def _seconds(seconds: float) -> str:
    return f"{seconds:.{2 if seconds >= 0.1 else 4}f}"
