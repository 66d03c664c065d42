"""Encoding on Ray Data, with one encoder in each worker.

The cache stays with the driver, which sends out only what it lacks. So a run resumes exactly,
whichever machines did the work before.
"""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from whytree.data.features import EMBEDDING
from whytree.data.images import ImageSource, UnreadableImageError, prepare_image
from whytree.data.preparation import Preparation
from whytree.encode.encoder import Encoder
from whytree.encode.features.base import Computed, Pass
from whytree.encode.pipeline import Job, Outcome, compute_here, stream_features
from whytree.encode.ray_session import ray_session
from whytree.encode.streams import batched
from whytree.errors import WhytreeError
from whytree.settings.encoder import EncoderSettings

_IMAGES_PER_TASK = 32
_CORES_PER_GPU = 8
# Workers start afresh for each window, so it should last minutes; the driver holds it in memory.
_WINDOW_PER_WORKER = 4096
_LARGEST_WINDOW = 2**19
_LARGEST_WINDOW_WITH_PATCHES = 2**15


def stream_on_ray(
    encoder: Encoder, passes: Sequence[Pass], sources: Iterable[ImageSource], address: str
) -> Iterator[Outcome]:
    """What `stream_features` yields, computed by a cluster that sees the same paths."""
    names = [name for one in passes for name in one.names]
    with ray_session(address) as ray:
        workers, share = _plan(encoder.runtime.device, ray.cluster_resources(), address)
        largest = _LARGEST_WINDOW if names == [EMBEDDING] else _LARGEST_WINDOW_WITH_PATCHES
        share["fn_constructor_args"] = _pinned(encoder), names, share["num_cpus"]
        window = min(workers * _WINDOW_PER_WORKER, largest)
        yield from stream_features(passes, sources, partial(_compute, ray, workers, share), window)


def _plan(device: str, resources: Mapping[str, float], address: str) -> tuple[int, dict[str, Any]]:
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


class EncodingWorker:
    """Turns a row of jobs into a row for each. Rows hold safetensors, and no pickle."""

    def __init__(self, encoder: Encoder, names: Sequence[str], cores: int) -> None:
        os.environ["OMP_NUM_THREADS"] = str(cores)  # Ray would let an inherited value stand.
        self._encoder, self._names = encoder, names

    def __call__(self, row: dict[str, bytes]) -> list[dict[str, Any]]:
        jobs = _unpacked(row["jobs"])
        try:
            results: list[Any] = list(compute_here(self._encoder.passes(self._names), jobs))
        except WhytreeError as error:
            results = [error] * len(jobs)
        return [
            {"outputs": save(one), "error": ""}
            if isinstance(one, dict)
            else {"outputs": b"", "error": str(one)}
            for one in results
        ]


def _compute(
    ray: Any, workers: int, options: Mapping[str, Any], passes: Sequence[Pass], jobs: Sequence[Job]
) -> Computed:
    tasks = batched(jobs, _IMAGES_PER_TASK)
    rows = [{"jobs": _packed(task, passes[0].preparation)} for task in tasks]
    workers = min(workers, len(rows))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # We show the progress and errors.
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    # Ray Data restarts a worker that dies, and gives its tasks out again.
    pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers)
    dataset = dataset.flat_map(EncodingWorker, compute=pool, **options)
    try:
        for job, row in zip(jobs, dataset.iter_rows(), strict=True):
            yield _confirmed(passes, job, row["error"]) if row["error"] else load(row["outputs"])
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2][:200]
        raise WhytreeError(
            f"Ray could not finish ({cause}). Check that every node has this version of whytree, "
            "then run the command again to resume."
        ) from error


def _packed(jobs: Sequence[Job], preparation: Preparation) -> bytes:
    """Each picture is its pixels, or else the bytes of its absolute path in one dimension."""
    arrays: dict[str, NDArray[Any]] = {}
    for at, (source, passes) in enumerate(jobs):
        if isinstance(source, str | os.PathLike):
            content = np.frombuffer(os.fsencode(os.path.abspath(source)), np.uint8)
        else:
            content = np.asarray(prepare_image(source, preparation))
        arrays |= {f"source {at}": content, f"passes {at}": np.array(passes)}
    return save(arrays)


def _unpacked(data: bytes) -> list[Job]:
    arrays, jobs = load(data), []
    for at in range(len(arrays) // 2):
        source, passes = arrays[f"source {at}"], arrays[f"passes {at}"].tolist()
        jobs.append(Job(os.fsdecode(source.tobytes()) if source.ndim == 1 else source, passes))
    return jobs


def _confirmed(passes: Sequence[Pass], job: Job, failure: str) -> UnreadableImageError:
    """Skip an image only if it is unreadable here too. Otherwise the worker is at fault."""
    try:
        for number in job.passes:
            passes[number].read(job.source)
    except UnreadableImageError as error:
        return error
    raise WhytreeError(
        f"On a Ray worker: {failure} Every node needs the same packages, the same kind of "
        "processor, and the images at the same paths."
    )
