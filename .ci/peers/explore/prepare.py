#!/usr/bin/env python3
"""Writes a project that explores a running product, and the description that it was made from, into this folder.

Usage: prepare.py BRIDGE gitea|kinto PRODUCT_URL [PROJECT_URL]

The project takes its secrets from ADMIN_PASSWORD and STAFF_PASSWORD. With PAGES=1 it has a browser, for Gitea.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

# Where each product describes itself, and the paths that administer it or make it call out.
PRODUCTS = {
    "gitea": (
        "/swagger.v1.json",
        r"^/admin/|migrate|hooks|mirror|activitypub|/tokens|/user/emails|/user/block|/user/applications",
    ),
    "kinto": ("/v1/__api__", r"^/accounts|^/__user_data__"),
}


def main(bridge: str, product: str, url: str, address: str = "") -> None:
    path, left_out = PRODUCTS[product]
    with build_opener(ProxyHandler({})).open(url + path) as answer:
        description = json.load(answer)
    description["paths"] = {
        path: item for path, item in description["paths"].items() if not re.search(left_out, path)
    }
    Path("description.json").write_text(json.dumps(description))
    subprocess.run([bridge, "init", "--openapi", "description.json"], check=True, capture_output=True)

    [manifest] = (file for file in Path().glob("*.toml") if file.name != "bridge.toml")
    head, *tables = re.split(r"(?m)^(?=\[)", manifest.read_text())
    tools = [table for table in tables if not re.match(r"\[(secrets|headers|target)\b", table)]
    accounts = (Path(__file__).parent / f"{product}.toml").read_text()
    manifest.write_text("\n".join([head, accounts, *tools]))

    credential = 'credential = { env = "STAFF_PASSWORD" }\n' if product == "kinto" else ""
    browser = ""
    if os.environ.get("PAGES") and product == "gitea":
        credential = 'password = { env = "STAFF_PASSWORD" }\n'
        browser = '\n[devices.browser]\nsign_out.post = "/user/logout"\n'
    Path("bridge.toml").write_text(
        f'name = "{product}"\nintegration = "{manifest}"\naddress = "{address or url}"\n\n'
        '[secrets]\nadmin_password = { env = "ADMIN_PASSWORD" }\nstaff_password = { env = "STAFF_PASSWORD" }\n'
        + "".join(f'\n[actors.{name}]\npermit = ["*"]\n{credential}' for name in ("ann", "bob"))
        + browser
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
