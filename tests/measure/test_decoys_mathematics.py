from dataclasses import replace

import numpy as np
import toy
from toy_mathematics import toy_task

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions
from whytree.data.question import Question
from whytree.learn.recipes import run_recipe
from whytree.measure.controls import share_of_main_reasons
from whytree.measure.decoys import Decoys
from whytree.settings import Settings

QUESTIONS = tuple(Question(tuple(toy.TRUE_PHRASES[start::4])) for start in range(4))


def encode(texts):
    """A caption points along the trait that it ends with, or else at random."""
    vectors = unit_rows(np.random.default_rng(len(texts)).normal(size=(len(texts), toy.WIDTH)))
    traits = (text.removeprefix("a photo with ") for text in texts)
    return np.array([toy.VECTORS.get(t, v) for t, v in zip(traits, vectors, strict=True)])


def test_an_answers_decoy_answers_a_twin_of_its_question():
    captions = [caption for question in QUESTIONS for caption in all_captions(question)]
    real = Candidates(
        tuple(toy.TRUE_PHRASES),
        encode(toy.TRUE_PHRASES),
        questions=QUESTIONS,
        captions=dict(zip(captions, encode(captions), strict=True)),
    )
    names = tuple(f"gibberish {number}" for number in range(len(real)))
    task = replace(toy_task(noise=0.1), candidates=real)
    decoys = Decoys.of(task, Candidates(names, encode(names)), 0, encode)

    control = run_recipe(decoys.fake, Settings(nec=3))
    assert [part.basis for part in control.bank.blocks] == ["answer"]
    assert set(control.concepts) <= set(names)
    sizes = [[len(q.answers) for q in t.candidates.questions] for t in (task, decoys.fake)]
    assert sizes[0] == sizes[1]
    assert (
        share_of_main_reasons(run_recipe(decoys.mixed(0), Settings()), names, task.features) < 0.1
    )
