"""What is sent to a language model, and how its faults end. The server here is scripted."""

import base64
import io
import json
import logging
import shutil
import warnings
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as drawing
from hypothesis import strategies as st
from pictures import scene
from PIL import Image
from servers import Answer, ScriptedServer, completion, failure, unanswered_address

from whytree import WhytreeError, WhytreeWarning

KEY = "sk-made-up-for-this-test"
FINE = completion("four legs")
FOUND = {"cat": ["four legs"], "dog": ["four legs"]}


@pytest.fixture
def ask(server, listed):
    """List the scripted server's concepts. Other keywords are `llm` settings."""

    def run(*answers, classes=("cat", "dog"), data=None, settings=(), **llm):
        server.answers, server.requests = list(answers), []
        llm = {"base_url": server.url, "model": "tiny", "text_prompts": 1, "retries": 2, **llm}
        return listed("llm", classes, {"llm": {"questions": False} | llm, **dict(settings)}, data)

    return run


@pytest.fixture
def phrases_in(ask, answers_folder, tiny_images):
    """What is made of some replies about one class."""

    def read(*texts):
        llm = {"text_prompts": len(texts), "concepts_per_class": 999}
        shutil.rmtree(answers_folder, ignore_errors=True)
        with warnings.catch_warnings(action="ignore", category=WhytreeWarning):
            return ask(*map(completion, texts), FINE, data=tiny_images, **llm)["cat"]

    return read


def last_turn(request):
    return request.body["messages"][-1]["content"]


@pytest.fixture
def photos(tmp_path):
    """Five cats, a dog and a damaged file."""
    exif = Image.Exif()
    exif[315] = "private artist"
    for number, name in enumerate(["cat"] * 5 + ["dog"]):
        (folder := tmp_path / "photos" / name).mkdir(parents=True, exist_ok=True)
        scene(number, (80, 40)).save(folder / f"{number}.jpg", exif=exif, comment="private comment")
    (folder / "damaged.jpg").write_bytes(b"\xff\xd8\xff")
    return folder.parent


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        (
            "1. Striped fur.\n2) **Long Whiskers**\n- a tail",
            ["striped fur", "long whiskers", "tail"],
        ),
        ("Sure!\nShared traits:\n## Head\n* Eyes: green eyes (often)", ["green eyes"]),
        ("long, narrow wings\nV-neck\n4 legs", ["long, narrow wings", "V-neck", "4 legs"]),
        ("red comb, yellow legs, and a short beak", ["red comb", "yellow legs", "short beak"]),
        ('```json\n["fur", "paws"]\n```', ["fur", "paws"]),
        ("<think>\nmaybe wings\n</think>\nfur", ["fur"]),
        ("The dress has a floral skirt, a black top.", ["floral skirt", "black top"]),
        (
            "V\u2011neck\nblue\u2013grey fur\n\u2013 *soft* __paws__",
            ["V-neck", "blue-grey fur", "soft paws"],
        ),
        ("1. **Long neck**: helps it reach leaves\n2. **Mane:** for show", ["long neck", "mane"]),
        (
            "**1. Bushy tail** \u2014 seen from afar\nFlat face - unlike dogs",
            ["bushy tail", "flat face"],
        ),
        ("**Shared traits (4):** fur\nCoat colour: dark brown", ["fur", "dark brown"]),
        ("However, these animals are known for their soft fur.", []),
        ("I can't help.\n---\n12\n<b>fur</b>", []),
    ],
)
def test_phrases_are_read_out_of_any_kind_of_list(text, phrases, phrases_in):
    assert set(phrases_in(text)) == set(phrases)


PIECES = ["**", "- ", "1. ", ": ", "\n", " \u2014 ", "\u2011", "long ", "neck", "yes", "\x1b", "("]
REPLIES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)


@drawing(max_examples=6)
@given(st.lists(REPLIES, min_size=8, max_size=8))
def test_any_reply_gives_short_phrases_that_are_safe_to_show(phrases_in, texts):
    for phrase in phrases_in(*texts):
        assert len(phrase.split()) <= 5
        assert phrase.isprintable()


def test_a_trait_survives_any_dress(phrases_in):
    dresses = product(
        ["", "- ", "* ", "12. ", "\u2022 ", "\u2013 "],
        ["", "*", "**", "__", "`"],
        ["", ".", ": keeps it warm", " \u2014 easy to see", " (mostly)"],
    )
    lines = [f"{mark}{bold}Grey fur {n}b{bold}{end}" for n, (mark, bold, end) in enumerate(dresses)]
    assert set(phrases_in("\n".join(lines))) == {f"grey fur {n}b" for n in range(len(lines))}


def test_a_prompt_has_parents_siblings_and_what_was_found(ask, server, tmp_path):
    classes = ("tabby_cat", 'terrier" Stop', "van")
    (tmp_path / "tree.json").write_text(json.dumps([{"pets": classes[:2]}, "van"]))
    replies = [completion("four legs\nbushy tail"), completion("Four legs\nhooves\nfloppy ears")]
    tree = {"hierarchy.taxonomy": tmp_path / "tree.json"}
    found = ask(*replies, classes=classes, settings=tree, text_prompts=3, concepts_per_class=3)
    assert last_turn(server.requests[1]).splitlines() == [
        'Groups: "pets".',
        'Siblings: "terrier\\" Stop".',
        'Found already, not to be repeated: "four legs", "bushy tail".',
        "List 4 traits of the group, then 6 that the siblings lack.",
        'Which parts, colours and textures does "tabby cat" have?',
    ]
    assert len(server.requests) == 2 + 1 + 1  # A class that has enough is asked no further.
    assert found["tabby_cat"] == ["bushy tail", "four legs", "hooves"]
    assert found["van"] == ["floppy ears", "four legs", "hooves"]


@pytest.mark.filterwarnings("ignore::whytree.errors.WhytreeWarning")
def test_images_are_announced_and_go_in_batches_without_metadata(ask, server, caplog, photos):
    told, llm = [], {"images_per_prompt": 2, "image_size": 32}
    caplog.set_level(logging.INFO, "whytree")
    ask(lambda _: told.append(caplog.text) or FINE, data=photos, **llm)
    assert (
        f"3 requests, with the class names and up to 5 images, to tiny at {server.url}" in told[0]
    )
    kinds = [[part["type"] for part in last_turn(request)] for request in server.requests]
    assert kinds == [["image_url"] * count + ["text"] for count in (2, 2, 1)]
    sent = base64.b64decode(last_turn(server.requests[0])[0]["image_url"]["url"].split(",")[1])
    assert Image.open(io.BytesIO(sent)).size == (32, 16)
    assert b"private" not in sent

    (photos / "cat" / "0.jpg").rename(photos / "cat" / "9.jpg")
    ask(FINE, data=photos, **llm)
    assert not server.requests
    with pytest.raises(WhytreeError, match="reads no images.*llm.vision"):
        ask(failure(400), data=photos)
    ask(FINE, data=photos, vision=False)
    assert [type(last_turn(request)) for request in server.requests] == [str, str]


def test_a_rerun_resumes_and_then_sends_nothing(ask, server, answers_folder, caplog):
    with pytest.raises(WhytreeError, match="replies so far are saved"):
        ask(completion("long whiskers"), failure(500))
    caplog.set_level(logging.INFO, "whytree")
    found = ask(completion("floppy ears"))
    assert found == {"cat": ["long whiskers"], "dog": ["floppy ears"]}
    assert "Sending up to 1 requests" in caplog.text
    assert (ask(FINE), server.requests) == (found, [])

    next(answers_folder.rglob("*.json")).write_text('["cut')
    assert ["four legs"] in ask(FINE).values()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "message", "requests"),
    [
        (failure(401, f"Wrong key {KEY[:9]}..."), "key was refused.*OPENAI_API_KEY", 1),
        (failure(400, "API key not valid."), "key was refused", 1),
        (failure(403, "No access to model tiny"), "403: No access to model tiny", 1),
        (failure(403, "Flagged", metadata={"flagged_input": "x"}), "it refused", 2),
        (Answer({"detail": "no such route"}, 422), "422: .*no such route", 1),
        (Answer({"error": {"code": 502, "message": "Provider down"}}), "Provider down", 1),
        (completion("long whiskers\nfour", "error"), "stopped with an error", 1),
        (Answer([{"error": {"message": "Over quota."}}], 402), "Over quota.*Add credit", 1),
        (failure(429, "Slow down"), "429: Slow down.*llm.delay", 3),
        (completion("No image provided"), "no short phrases", 2),
        (failure(404, "no such model"), "no such model.*Check llm.model", 1),
        (failure(400, f"bad header\n{KEY}"), r"400: bad header.*\*\*\*", 1),
        (Answer("<h1>Bad Gateway</h1>", 502, {"retry-after-ms": "1"}), "502: <h1>Bad Gateway", 3),
        (Answer("<p>Welcome</p>"), "no chat completion.*/v1", 1),
        (Answer({"choices": []}), "no chat completion", 1),
        (completion(None), "reply was empty", 2),
        (completion("", "length"), "cut off. Raise llm.max_tokens", 2),
        (completion(None, refusal="No."), "it refused", 2),
        (completion("four legs", "content_filter"), "it refused", 2),
        (completion("four legs", "content_filter: OTHER"), "it refused", 2),
        (completion("four le", "model_length"), "cut off", 2),
        (completion("They are all quite lovely in their own way."), "no short phrases", 2),
        (completion("yellow flesh\nbarrel shape"), "no short phrases", 2),  # the prompt's example
    ],
)
@pytest.mark.filterwarnings("ignore:.*filtered out a request")
def test_each_fault_ends_in_one_line_and_is_not_remembered(
    answer, message, requests, ask, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(WhytreeError, match=message) as error:
        ask(answer)
    assert len(server.requests) == requests
    assert "\n" not in str(error.value)
    assert KEY[:9] not in str(error.value)
    assert ask(FINE) == FOUND


def test_a_filtered_batch_is_skipped(ask):
    filtered = failure(400, "The response was filtered", code="content_filter", param="prompt")
    with pytest.warns(WhytreeWarning, match="400: The response was filtered.*skipped"):
        assert ask(filtered, FINE, text_prompts=2) == FOUND


def test_a_slow_or_absent_server_is_named(ask):
    with pytest.raises(WhytreeError, match="no reply in 0.1 seconds. Raise llm.timeout"):
        ask(Answer({}, delay=2), timeout=0.1, retries=0)
    with unanswered_address() as address, pytest.raises(WhytreeError, match="cannot connect"):
        ask(base_url=address, retries=0)


def test_a_passing_fault_costs_little(ask):
    answers = [failure(429), completion("four legs\nlong whis", "length"), completion(None)]
    with pytest.warns(WhytreeWarning, match="no concepts for 'dog'"):
        assert ask(*answers) == FOUND | {"dog": []}


def test_a_useless_model_is_not_asked_about_every_class(ask, server):
    with pytest.raises(WhytreeError, match="reply was empty"):
        ask(completion(None), classes=[f"class {number}" for number in range(50)])
    assert len(server.requests) == 5


def questions(*written, finish_reason="stop"):
    text = json.dumps({"questions": [{"about": about, "answers": some} for about, some in written]})
    return completion(text if finish_reason == "stop" else text[:-9], finish_reason)


def test_traits_are_sorted_into_questions(ask, server, caplog, embeddings, pictures_of):
    caplog.set_level(logging.INFO, "whytree")
    written = questions(
        ("an animal", ["Pointed ears", "floppy ears", "a half\u2011cocked ear", 7, "none"]),
        ("a tower", ["round stone tower", "timber tower"]),  # the prompt's example
        (None, ["yes", "no"]),
        (["?"], ["floppy ears", "hidden ears"]),
        ("a coat", ["long fur", "short fur"]),
        finish_reason="length",
    )
    data = embeddings(["cat", "dog"], pictures_of("cat", "dog"))
    traits = completion("pointed ears\nwhiskers"), completion("floppy ears")
    found = ask(*traits, written, data=data, questions=True)
    assert "Sending up to 3 requests" in caplog.text
    assert '"cat": "pointed ears", "whiskers"\n"dog": "floppy ears"' in last_turn(
        server.requests[2]
    )
    assert found["questions"] == [
        {"about": "an animal", "answers": ["pointed ears", "floppy ears", "half-cocked ear"]},
        {"answers": ["hidden ears"], "others": ["floppy ears"]},
    ]
    assert found["cat"] == ["pointed ears", "whiskers"]
    assert ask(FINE, data=data, questions=True) == found
    assert not server.requests


def test_a_model_that_cannot_write_questions_gives_plain_phrases(ask, server, caplog):
    caplog.set_level(logging.INFO, "whytree")
    classes = [f"class {number}" for number in range(20)]
    found = ask(FINE, classes=classes, questions=True)
    assert (found, len(server.requests)) == (dict.fromkeys(classes, FOUND["cat"]), 20 + 2)
    assert "used as a plain list" in caplog.text
    ask(FINE, classes=classes, questions=True)
    assert not server.requests
    assert "Using the saved replies" in caplog.text


def test_replies_that_the_first_release_saved_still_serve(ask, server, answers_folder, monkeypatch):
    """Each later prompt quotes what that release read in the earlier replies, flaws and all."""
    shutil.copytree(Path(__file__).with_name("saved_by_0.1.0"), answers_folder / "llm")
    monkeypatch.setenv("http_proxy", server.url)  # A request for the saved address would end here.
    found = ask(FINE, base_url="http://llm.invalid/v1", text_prompts=2)
    assert {*found["cat"], *found["dog"]} == {"bushy tail", "helps it climb", "whiskers"}
    assert not server.requests


def test_an_audit_uses_saved_replies_alone(ask, server, cli, refused, audit_of_old_model):
    command = audit_of_old_model("llm", base_url=server.url, model="tiny", text_prompts=1)
    assert "Nothing was sent" in refused(*command)
    assert not server.requests
    ask(completion("four legs\nwheels\nfeathers"), data=command[3])
    server.requests.clear()
    assert "Using the saved replies" in cli(*command).err  # Its release asked for no questions.
    assert not server.requests


def test_a_reasoning_model_gets_the_limit_under_its_new_name(ask, server):
    ask(failure(400, "Use 'max_completion_tokens' instead."), FINE, max_tokens=50)
    limits = [request.body.keys() - {"model", "messages"} for request in server.requests]
    assert limits == [{"max_tokens"}, {"max_completion_tokens"}, {"max_completion_tokens"}]


def test_there_is_no_server_but_the_users(ask, server, monkeypatch, answers_folder, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    with pytest.raises(WhytreeError, match="needs a server, and none is set"):
        ask(base_url=None)
    with pytest.raises(WhytreeError, match="needs a model"):
        ask(model=None)

    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    ask(completion(f"four legs\nthe key that you sent me was {KEY}"), base_url=None)
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    saved = "".join(path.read_text() for path in answers_folder.rglob("*.json"))
    assert "four legs" in saved
    assert KEY not in saved + caplog.text


SECRETS = {
    "OPENAI_API_KEY": KEY,
    "OPENAI_ORG_ID": "org-made-up",
    "OPENAI_PROJECT_ID": "project-made-up",
    "OPENAI_CUSTOM_HEADERS": "api-key: made-up",
}


@pytest.mark.parametrize("own", ["", "{other}/v1", "{server}/another-tenant/v1"])
def test_a_key_goes_only_to_the_server_that_it_was_set_for(own, ask, server, monkeypatch):
    with unanswered_address() as other:
        own = own.format(other=other, server=server.url)
        for name, value in (SECRETS | {"OPENAI_BASE_URL": own}).items():
            monkeypatch.setenv(name, value)
        with pytest.raises(WhytreeError, match="goes only to the server.*OPENAI_BASE_URL"):
            ask(failure(500), failure(401), base_url=f"{server.url}/v1")
    assert ["made-up" in str(request.headers) for request in server.requests] == [False, False]

    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/")
    ask(FINE, base_url=f"{server.url}/v1")
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert server.requests[0].headers["OpenAI-Organization"] == "org-made-up"


def test_a_redirect_is_named_and_not_followed(ask):
    with ScriptedServer() as other:
        other.answers = [FINE]
        with pytest.raises(WhytreeError, match=f"redirects to '{other.url}'"):
            ask(Answer("", 307, {"Location": other.url}))
        other.shutdown()
    assert not other.requests


def test_credentials_in_an_address_are_never_shown_or_kept(ask, server, monkeypatch):
    address = server.url.replace("//", "//me:hunter22@") + "/v1?token=hunter22"
    with pytest.warns(WhytreeWarning, match="only http://127.0.0.1") as caught:
        ask(FINE, base_url=address, model="another", settings={"conceptnet.api": address})
    assert "hunter22" not in str([str(one.message) for one in caught]) + str(server.requests)
    assert "Basic" not in str(server.requests[0].headers)

    monkeypatch.setenv("OPENAI_BASE_URL", address)
    with pytest.raises(WhytreeError, match="failed") as error:
        ask(failure(400, "who is hunter22?"), base_url=None)
    assert "hunter22" not in str(error.value)
    assert server.requests[0].path == "/v1/chat/completions?token=hunter22"
    assert base64.b64decode(server.requests[0].headers["Authorization"][6:]) == b"me:hunter22"


@pytest.mark.parametrize(
    "address", ["http://me:hun/ter@127.0.0.1", "http://127.0.0.1?a=hun@127.0.0.2"]
)
def test_no_host_is_guessed_from_an_unclear_address(address, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    with pytest.raises(WhytreeError, match="percent-encode the password") as error:
        ask(base_url=None)
    assert "hun" not in str(error.value)


@pytest.fixture
def named(server, node_names):
    def run(*answers):
        server.answers, server.requests = list(answers), []
        settings = {"naming.source": "llm", "llm": {"base_url": server.url, "model": "tiny"}}
        classes = ["cat", "dog", "frog", "car", "bus"]
        return node_names([[[0, 1], 2], [3, 4]], classes, settings=settings, backbone="")[1:]

    return run


def names(*given):
    return completion(json.dumps({f"group_{n}": name for n, name in enumerate(given, 1)}))


def name(given):
    return completion(json.dumps({"name": given}))


def test_nodes_are_named_breadth_first_and_once(named, server):
    fenced = completion('Here:\n```json\n{"group_1": "animals", "group_2": "vehicles"}\n```')
    assert named(fenced, names("pets")) == ("animals", "vehicles", "pets")
    assert 'group_1: "cat", "dog", "frog"\ngroup_2: "bus", "car"' in last_turn(server.requests[0])
    assert named(FINE) == ("animals", "vehicles", "pets")
    assert not server.requests


def test_only_valid_names_are_kept_and_the_rest_asked_again(named, server):
    vehicles = [names("animals", "things that drive on the road")]
    vehicles += map(name, ["Animals", "Bus", "gemstones", "vehicles"])
    pets = [names("felines", "canines"), name(["pets"]), name("pets")]
    assert named(*vehicles, *pets) == ("animals", "vehicles", "pets")
    instructions = server.requests[4].body["messages"][0]["content"]
    assert 'not available: "animals", "Animals", "Bus", "gemstones".' in instructions


def test_after_five_tries_a_node_gets_its_built_in_name(named, server):
    with pytest.warns(WhytreeWarning, match="no valid name for 1 of 3 nodes in 5 tries"):
        found = named(names("animals", "vehicles"), completion('{"1": "pe', "length"))
    assert found == ("animals", "vehicles", "cat and dog")
    assert len(server.requests) == 1 + 5


def test_a_failing_server_costs_the_names_but_not_the_model(named, server):
    with pytest.warns(WhytreeWarning, match="wants a key.*built-in names"):
        assert named(failure(401))[1:] == ("car and bus", "cat and dog")
    assert len(server.requests) == 1
