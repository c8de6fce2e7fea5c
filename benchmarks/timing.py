"""CPU time, and how results are printed."""

import gc
import time


def cpu_seconds(*jobs, seconds=1.5):
    """Return each job's best time. They take turns, so that a busy machine slows them alike."""
    best, began, rounds = [float("inf")] * len(jobs), time.monotonic(), 0
    while rounds < 3 or time.monotonic() - began < seconds:
        rounds += 1
        for index, job in enumerate(jobs):
            gc.collect(0)
            start = time.process_time()
            job()
            best[index] = min(best[index], time.process_time() - start)
    return best


def show(label, figure):
    print(f"  {label:<64} {figure}", flush=True)


def run_parts(parts, chosen, *arguments):
    for name, part in parts.items():
        if not chosen or name in chosen:
            print(f"\n{name}: {part.__doc__}", flush=True)
            part(*arguments)
