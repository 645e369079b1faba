"""The results as a Markdown table."""

from collections.abc import Iterator

from .measure import Result, Timing

COLUMNS = ("Workload", "Contender", "Seconds", "Peak MiB", "Ratio", "Floor", "Result")
LEGEND = (
    "Ratio is that row's time divided by ours. Peak is the resident memory of the largest process."
)


def table(results: list[Result]) -> str:
    ours = {result.workload.name: result.timings[0] for result in results if result.timings}
    rows = [list(COLUMNS), *(row for result in results for row in _rows(result, ours))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _rows(result: Result, our_timings: dict[str, Timing]) -> Iterator[list[str]]:
    workload = result.workload
    if not result.timings:
        yield [workload.name, "", "", "", "", "", "FAILED"]
        return

    def figures(timing: Timing) -> list[str]:
        # On a cluster only the client is our child, and its memory says nothing about the job.
        peak = "" if workload.on_cluster else f"{timing.peak_mib:.0f}"
        return [f"{timing.seconds:.{2 if timing.seconds >= 0.1 else 4}f}", peak]

    def verdict(met: bool) -> str:
        return "void" if result.problems else "met" if met else "missed"

    def against(name: str, other: Timing, floor: float | None) -> list[str]:
        ratio = other.seconds / ours.seconds
        judged = [f"{floor:g}x", verdict(ratio >= floor)] if floor else ["", ""]
        return ["", name, *figures(other), f"{ratio:.2f}x", *judged]

    ours, *peers = result.timings
    checked = "answer agrees" if peers or workload.expected else "answer unchecked"
    state = "ANSWER DIFFERS" if result.problems else checked
    yield [workload.name, ours.contender.name, *figures(ours), "", "", state]
    for peer in peers:
        yield against(peer.contender.name, peer, peer.contender.floor)
    if workload.baseline and workload.baseline[0] in our_timings:
        name, floor = workload.baseline
        yield against(name, our_timings[name], floor)
    if limit := workload.peak_limit_mib:
        met = ours.peak_mib < limit
        yield ["", "our memory", "", figures(ours)[1], "", f"< {limit} MiB", verdict(met)]
