"""Starts Orthanc, sends it a folder by C-STORE as Slicer does, and fetches the study back as a ZIP.

Usage: unshare --net --map-root-user python orthanc_round_trip.py ORTHANC FOLDER_TO_SEND WORK_FOLDER

Debian's Orthanc listens on every address that there is. In a network namespace of its own, that is only the loopback.
"""

import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

HTTP_PORT, DICOM_PORT = 8042, 4242
START_LIMIT_S = 60


def get(path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{HTTP_PORT}/{path}") as response:
        return response.read()


def wait_until_ready(server):
    deadline = time.monotonic() + START_LIMIT_S
    while True:
        try:
            return get("system")  # the web server starts after the DICOM one
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def main(orthanc, folder, work):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    settings = {
        "HttpPort": HTTP_PORT,
        "DicomPort": DICOM_PORT,
        "StorageDirectory": str(work / "storage"),
        "Locale": "C",
    }
    (work / "orthanc.json").write_text(json.dumps(settings))
    with subprocess.Popen([orthanc, work / "orthanc.json"]) as server:
        try:
            wait_until_ready(server)
            send = ["storescu", "--required", "--scan-directories", "--recurse", "127.0.0.1", str(DICOM_PORT), folder]
            subprocess.run(send, check=True)
            (study,) = json.loads(get("studies"))
            (work / "study.zip").write_bytes(get(f"studies/{study}/archive"))
            (work / "series.json").write_bytes(get(f"studies/{study}/series"))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
