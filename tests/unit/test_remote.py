import hashlib
import json
import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profkit
from profkit.errors import InputError
from profkit.runs.remote import fetch, fetch_arguments, publish, published_folders, tree
from tests.support.cli import profkit as cli


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFKIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def web(tmp_path, monkeypatch):
    """Serves `web.folder` at `web.url`, and lists what was asked for in `web.asked`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *message):
            pass

        def do_GET(self):
            server.asked.append(self.path)
            if self.path != "/cut.pte":
                return super().do_GET()
            return self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100\r\n\r\nhalf")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.asked = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run/launches/1").mkdir(parents=True)
    for name, text in {"run.json": "{}", "launches/1/a b#%41?.txt": "é", "empty": ""}.items():
        (tmp_path / "run" / name).write_bytes(text.encode())
    return tmp_path / "run"


@pytest.fixture
def model(tmp_path):
    (tmp_path / "model.pte").write_bytes(b"weights")
    return tmp_path / "model.pte"


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def forge(store, files, data=b"evil"):
    """A published folder whose list says what we like, under the right hash."""
    listing = json.dumps({"format": 1, "files": files}).encode()
    parent = store / f"tree-{sha256(listing)}"
    (parent / "run").mkdir(parents=True)
    (parent / "run/a").write_bytes(data)
    parent.with_suffix(".json").write_bytes(listing)
    return f"{parent.as_uri()}/run"


def test_a_file_goes_to_s3_under_its_hash_and_comes_back(s3, tmp_path):
    (model := tmp_path / "modèle 1 [a]*.pte").write_bytes(data := os.urandom(3 << 20))
    url = publish(model, f"{s3.url}/")
    assert url == f"{s3.url}/sha256-{sha256(data)}/{model.name}"
    assert (s3.folder / f"sha256-{sha256(data)}" / model.name).read_bytes() == data
    assert (fetch(url).name, fetch(url).read_bytes()) == (model.name, data)


def test_a_folder_or_a_part_of_it_comes_back_from_s3(s3, folder):
    url = publish(folder, f"{s3.url}/folders")
    assert contents(fetch(f"{url}/launches/")) == {"1/a b#%41?.txt": "é".encode()}
    assert not (fetch(f"{url}/empty").parent / "run.json").exists()
    assert contents(fetch(url)) == contents(folder)
    assert published_folders(f"{s3.url}/folders") == [url.removesuffix("/run")]
    with pytest.raises(InputError, match="has no run/launch"):
        fetch(f"{url}/launch")


def test_s3_failures_name_the_url_and_what_to_check(s3, model, monkeypatch):
    with pytest.raises(InputError, match=r"cannot fetch s3://bucket/.*does not exist\. Check"):
        fetch(f"{s3.url}/sha256-{'0' * 64}/model.pte")
    with pytest.raises(InputError, match="cannot publish to s3://no-such-bucket"):
        publish(model, "s3://no-such-bucket")
    assert not (s3.folder.parents[1] / "no-such-bucket").exists()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "your credentials" in cli("publish", model, s3.url, status=2).stderr


def test_equal_content_has_one_url_and_is_sent_once(folder, tmp_path):
    url = publish(folder, str(tmp_path / "store"))
    (stored,) = (tmp_path / "store").rglob("run.json")
    os.utime(stored, (1, 1))
    assert (
        publish(shutil.copytree(folder, tmp_path / "copy/run"), f"file://{tmp_path}/store") == url
    )
    assert stored.stat().st_mtime == 1
    (folder / "run.json").write_text("[]")
    assert publish(folder, str(tmp_path / "store")) != url


def test_a_web_server_serves_what_was_published_and_is_asked_once(web, folder):
    url = publish(folder, str(web.folder)).replace(web.folder.as_uri(), web.url)
    assert contents(fetch(url)) == contents(fetch(url)) == contents(folder)
    assert len(web.asked) == len(set(web.asked)) == 4


def test_a_plain_url_is_cached_only_with_its_hash(web):
    (web.folder / "my model.pte").write_bytes(b"first")
    url = f"{web.url}/my model.pte?download=1"
    assert fetch(url).name == "my model.pte"
    (web.folder / "my model.pte").write_bytes(b"second")
    assert fetch(url).read_bytes() == b"second"
    assert fetch(url, sha256(b"first").upper()).read_bytes() == b"first"
    assert fetch(f"{url}#sha256={sha256(b'first')}").read_bytes() == b"first"
    assert len(web.asked) == 2


def test_a_cut_download_is_refused_and_a_signature_is_not_shown(web, cache):
    with pytest.raises(InputError, match="96 bytes before the end"):
        fetch(f"{web.url}/cut.pte")
    with pytest.raises(InputError, match="404") as refusal:
        fetch(f"{web.url}/gone.pte?signature=secret")
    assert "secret" not in str(refusal.value)
    assert contents(cache) == {}


@pytest.mark.parametrize("changed", ["model.pte", "run.json", "tree-*.json"])
def test_what_was_changed_in_the_store_is_refused(changed, model, folder, tmp_path, cache):
    url = publish(model if changed == "model.pte" else folder, str(tmp_path / "store"))
    next((tmp_path / "store").rglob(changed)).write_bytes(b"[]")
    with pytest.raises(InputError, match=f"has the SHA-256 {sha256(b'[]')}, not"):
        fetch(url)
    assert b"[]" not in contents(cache).values()


def test_a_changed_copy_in_the_cache_is_fetched_again(model, tmp_path):
    url = publish(model, str(tmp_path / "store"))
    fetch(url).write_bytes(b"scribbled")
    assert fetch(url).read_bytes() == b"weights"


def test_a_given_hash_must_agree_with_the_url_or_the_local_file(model, tmp_path):
    assert fetch(str(model), sha256(b"weights")) == model
    for source in (str(model), publish(model, str(tmp_path / "store"))):
        with pytest.raises(InputError, match="Correct one of them"):
            fetch(source, "0" * 64)


@pytest.mark.parametrize("name", ["run/../../a", "../a", "/a", "run//a", "run/.", "run/a\0", ""])
def test_a_list_cannot_name_a_path_outside_its_folder(name, tmp_path, cache):
    url = forge(tmp_path / "store", [["run/a", 4, sha256(b"evil")], [name, 4, sha256(b"evil")]])
    with pytest.raises(InputError, match="not a path inside the folder"):
        fetch(url)
    assert b"evil" not in contents(cache).values()


@pytest.mark.parametrize("end", ["..", "%2e%2e%2f%2e%2e%2fa", f"tree-{'0' * 64}/../../a", ""])
def test_a_url_cannot_name_a_path_outside_the_cache(end, web):
    with pytest.raises(InputError, match="does not end in the name of a file"):
        fetch(f"{web.url}/{end}")
    assert web.asked == []


def test_a_chain_of_file_systems_is_refused(model):
    with pytest.raises(InputError, match="refuses"):
        fetch(f"zip://a::{model.as_uri()}")


def test_sizes_are_limited_whatever_the_list_says(tmp_path, model, monkeypatch):
    with pytest.raises(InputError, match="longer than its limit of 2 bytes"):
        fetch(forge(tmp_path, [["run/a", 2, sha256(b"evil")]]))
    with pytest.raises(InputError, match="past the limit of 32 GiB"):
        fetch(forge(tmp_path, [["run/a", 1 << 40, sha256(b"evil")]]))
    monkeypatch.setattr(tree, "MAX_BYTES", 3)
    with pytest.raises(InputError, match="longer than its limit of 3 bytes"):
        fetch(model.as_uri())


@given(st.recursive(st.integers() | st.text(max_size=3) | st.none(), st.lists, max_leaves=8))
def test_any_list_of_files_is_sound_or_refused(files):
    try:
        entries = tree.decode(json.dumps({"format": 1, "files": files}).encode(), "url")
    except InputError:
        return
    assert all(entry.size >= 0 and tree.is_safe(entry.name) for entry in entries)


def test_a_link_out_of_a_folder_is_not_published(folder, model, tmp_path):
    (folder / "stdout.txt").symlink_to(model)
    (folder / "results").symlink_to(tmp_path, target_is_directory=True)
    done = cli("publish", folder, tmp_path / "store")
    assert len(re.findall("left out", done.stderr)) == 2
    assert b"weights" not in contents(tmp_path / "store").values()
    assert len(contents(fetch(done.stdout.strip()))) == 3


def test_only_arguments_that_name_their_hash_are_fetched(model, tmp_path, web):
    url = publish(model, str(tmp_path / "store"))
    forms = ["{}", "--model={}", "--input=@{}", "--input=1x3xf32=@{}", "--files=a,{0},{0}"]
    others = [f"{web.url}/model.pte", f"--server={web.url}/", "--device=vulkan://0"]
    fetched = fetch_arguments([form.format(url) for form in forms] + others)
    assert fetched == [form.format(fetch(url)) for form in forms] + others
    assert web.asked == []


def test_a_url_that_went_through_pathlib_is_explained():
    with pytest.raises(InputError, match="as a string, not as a Path"):
        profkit.load(Path("s3://bucket/run"))


def test_a_bad_destination_is_refused_before_recording(tmp_path, web):
    for destination in (web.url, "nonsense://bucket"):
        with pytest.raises(InputError, match="cannot publish to"):
            profkit.record(["true"], device="local", output=tmp_path / "run", publish=destination)
    assert not (tmp_path / "run").exists()
