"""Encoding on Ray Data, with one encoder in each worker.

The cache stays with the driver, which sends out only what it lacks. So a run resumes exactly,
whichever machines did the work before.
"""

import io
import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.data.features import EMBEDDING
from whytree.data.images import ImageSource, UnreadableImageError, prepare_image
from whytree.encode.encoder import Computed, Encoder, Job, Outcome
from whytree.encode.ray_session import ray_session
from whytree.errors import WhytreeError
from whytree.settings.encoder import EncoderSettings

_IMAGES_PER_TASK = 32
_CORES_PER_GPU = 8
# Workers start afresh for each window, so it should last minutes; the driver holds it in memory.
_WINDOW_PER_WORKER = 4096
_LARGEST_WINDOW = 2**19
_LARGEST_WINDOW_WITH_PATCHES = 2**15


def stream_on_ray(
    encoder: Encoder, sources: Iterable[ImageSource], names: Sequence[str], address: str
) -> Iterator[Outcome]:
    """What `encoder.stream_images` yields, computed by a cluster that sees the same paths."""
    with ray_session(address) as ray:
        workers, share = _plan(encoder.runtime.device, ray.cluster_resources(), address)
        largest = _LARGEST_WINDOW if set(names) == {EMBEDDING} else _LARGEST_WINDOW_WITH_PATCHES
        window = min(workers * _WINDOW_PER_WORKER, largest)
        compute = partial(_compute, ray, encoder, workers, share)
        yield from encoder.stream_images(sources, names, compute, window)


def _plan(device: str, resources: Mapping[str, float], address: str) -> tuple[int, dict[str, int]]:
    """How many workers to start, and what each reserves."""
    resource = "GPU" if device.startswith("cuda") else "CPU"
    workers = int(resources.get(resource, 0))
    if not workers:
        raise WhytreeError(
            f"The Ray cluster at {address} has no {resource}. Add a node, or change --device."
        )
    if device == "mps":
        workers = 1  # Ray does not count Apple's GPUs, and a Mac's cores all share one.
    # A CPU worker has one core. A GPU worker has a few, to decode images.
    cores = min(max(int(resources.get("CPU", 0)) // workers, 1), _CORES_PER_GPU)
    return workers, {"num_cpus": cores, "num_gpus": int(resource == "GPU")}


class EncodingWorker:
    """Turns rows of jobs into rows of `features`, or of a `failure`."""

    def __init__(self, encoder: Encoder, cores: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(cores)  # Ray would let an inherited value stand.
        self._encoder = encoder

    def __call__(self, batch: Any) -> Any:
        import pyarrow

        jobs = [_from_row(**row) for row in batch.to_pylist()]
        outcomes: list[Any]
        try:
            outcomes = list(self._encoder.compute_images(jobs))
        except WhytreeError as error:
            outcomes = [error] * len(jobs)
        # A table, since NumPy would drop the zero bytes at the end of a vector.
        return pyarrow.Table.from_pylist(
            [
                {"features": _to_bytes(*map(outcome.get, job.names)), "failure": b""}
                if isinstance(outcome, dict)
                else {"features": b"", "failure": os.fsencode(str(outcome))}
                for job, outcome in zip(jobs, outcomes, strict=True)
            ],
            pyarrow.schema(dict.fromkeys(("features", "failure"), pyarrow.large_binary())),
        )


def _compute(
    ray: Any,
    encoder: Encoder,
    workers: int,
    share: dict[str, int],
    jobs: Sequence[Job],
) -> Computed:
    if not jobs:
        return
    tasks = math.ceil(len(jobs) / _IMAGES_PER_TASK)
    workers = min(workers, tasks)
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # We show the progress and errors.
    dataset = ray.data.from_items(
        [_to_row(job, encoder) for job in jobs], override_num_blocks=tasks
    )
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    # Ray Data restarts a worker that dies, and gives its tasks out again.
    dataset = dataset.map_batches(
        EncodingWorker,
        fn_constructor_args=(_pinned(encoder), share["num_cpus"]),
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers),
        batch_size=None,
        batch_format="pyarrow",
        **share,
    )
    try:
        for job, row in zip(jobs, dataset.iter_rows(), strict=True):
            if row["failure"]:
                yield _confirmed(encoder, job, os.fsdecode(row["failure"]))
            else:
                yield dict(zip(job.names, _from_bytes(row["features"]), strict=True))
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2][:200]
        raise WhytreeError(
            f"Ray could not finish ({cause}). Check that every node has this version of whytree, "
            "then run the command again to resume."
        ) from error


def _pinned(encoder: Encoder) -> Encoder:
    """The encoder with no `auto` left, so that every worker computes what the cache's key says."""
    settings = EncoderSettings(
        backbone=encoder.name,
        revision=encoder.checkpoint.revision,
        precision=encoder.runtime.precision,
        device=encoder.runtime.device.partition(":")[0],
        runtime=encoder.runtime.engine,
        merge_tokens=encoder.settings.merge_tokens,
    )
    return Encoder(settings, encoder.resample, encoder.preparation)


def _confirmed(encoder: Encoder, job: Job, failure: str) -> UnreadableImageError:
    """Skip an image only if it is unreadable here too. Otherwise the worker is at fault."""
    try:
        for name in job.names:
            encoder.preprocess(job.source, name)
    except UnreadableImageError as error:
        return error
    raise WhytreeError(
        f"On a Ray worker: {failure} Every node needs the same packages, the same kind of "
        "processor, and the images at the same paths."
    )


def _to_row(job: Job, encoder: Encoder) -> dict[str, Any]:
    row = {"names": "\0".join(job.names), "path": b"", "pixels": b""}
    if isinstance(job.source, str | os.PathLike):
        return row | {"path": os.fsencode(os.path.abspath(job.source))}
    return row | {"pixels": _to_bytes(np.asarray(prepare_image(job.source, encoder.preparation)))}


def _from_row(names: str, path: bytes, pixels: bytes) -> Job:
    return Job(os.fsdecode(path) if path else _from_bytes(pixels)[0], tuple(names.split("\0")))


def _to_bytes(*arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, *arrays)
    return file.getvalue()


def _from_bytes(data: bytes) -> list[NDArray[Any]]:
    return list(np.load(io.BytesIO(data), allow_pickle=False).values())
