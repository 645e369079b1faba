"""The results as a Markdown table. docs/performance.md explains its columns."""

from collections.abc import Iterator

from .measure import Result, Timing

COLUMNS = ("Workload", "Contender", "Seconds", "Ratio", "Floor", "Aim", "MiB", "Kernel", "Idle")
Row = dict[str, str]


def table(results: list[Result], cores: int) -> str:
    ours = {result.workload.name: result.timings[0] for result in results if result.timings}
    body = (row for result in results for row in _rows(result, ours, cores))
    rows = [COLUMNS, ["---"] * len(COLUMNS), *([row.get(c, "") for c in COLUMNS] for row in body)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _rows(result: Result, our_timings: dict[str, Timing], cores: int) -> Iterator[Row]:
    workload = result.workload
    if result.problems:
        problem = "ANSWER DIFFERS" if result.timings else "FAILED"
        yield {"Workload": workload.name, "Contender": problem}
        return
    ours, *peers = result.timings
    own = {"Workload": workload.name, "Contender": ours.contender.name, "Seconds": _seconds(ours)}
    # On a cluster only the client is our child, and its use of the machine says nothing.
    if not workload.on_cluster:
        own |= _use(ours, cores)
    if limit := workload.peak_limit_mib:
        own["Floor"] = _verdict(f"< {limit} MiB", ours.peak_mib < limit)
    yield own
    if not peers and not workload.expected:
        yield {"Contender": "answer unchecked"}
    for peer in peers:
        yield _against(ours, peer, peer.contender.name, peer.contender.floor, peer.contender.aim)
    if workload.baseline and workload.baseline[0] in our_timings:
        name, floor = workload.baseline
        yield _against(ours, our_timings[name], name, floor, None)


def _use(timing: Timing, cores: int) -> Row:
    user, kernel = timing.processor
    # If the rest of the time used every core, this much of it used only one.
    idle = (cores - (user + kernel) / timing.seconds) / max(1, cores - 1)
    return {
        "MiB": f"{timing.peak_mib:.0f}",
        "Kernel": f"{kernel / (user + kernel):.0%}",
        "Idle": f"{min(1, max(0, idle)):.0%}",
    }


def _against(ours: Timing, other: Timing, name: str, floor: float | None, aim: float | None) -> Row:
    ratio = other.seconds / ours.seconds
    targets = {"Floor": floor, "Aim": aim}
    return {"Contender": name, "Seconds": _seconds(other), "Ratio": f"{ratio:.2f}"} | {
        column: _verdict(f"{least:g}", ratio >= least) for column, least in targets.items() if least
    }


def _verdict(target: str, is_met: bool) -> str:
    return f"{target} {'met' if is_met else 'MISSED'}"


def _seconds(timing: Timing) -> str:
    return f"{timing.seconds:.{2 if timing.seconds >= 0.1 else 4}f}"
