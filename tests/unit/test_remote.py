import hashlib
import os

from profkit.runs.remote import fetch, publish


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_a_file_goes_to_s3_under_its_hash_and_comes_back(s3, tmp_path):
    (model := tmp_path / "modèle 1 [a]*.pte").write_bytes(data := os.urandom(3 << 20))
    url = publish(model, s3.url)
    assert url == f"{s3.url}/sha256-{hashlib.sha256(data).hexdigest()}/{model.name}"
    assert (fetch(url).name, fetch(url).read_bytes()) == (model.name, data)


def test_a_folder_comes_back_as_a_folder(s3, tmp_path):
    (tmp_path / "run/launches/1").mkdir(parents=True)
    for name, text in {"run.json": "{}", "launches/1/a b#%41?.txt": "é", "empty": ""}.items():
        (tmp_path / "run" / name).write_bytes(text.encode())
    url = publish(tmp_path / "run", s3.url)
    assert contents(fetch(f"{url}/launches/")) == {"1/a b#%41?.txt": "é".encode()}
    assert contents(fetch(url)) == contents(tmp_path / "run")
