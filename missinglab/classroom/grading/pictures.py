"""Put a student's pictures into their Markdown, so that the marker and the feedback show them."""

import base64
import re
from html import unescape
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from missinglab.classroom.course import sanitise

KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".txt", ".md", ".html", ".heic", ".svg")
"""Files that could hold a written answer, and that the marker must open for themselves."""
TAG = re.compile(
    r"""<img\b[^<>]{0,500}?\bsrc\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|([^\s<>]+))[^<>]*>""", re.I
)
INLINE = re.compile(
    r"""(!\[[^\][]{0,500}\]\()\s*(<[^<>\n]*>|(?:[^()\n]|\([^()\n]*\))+?)"""
    r"""((?:\s"[^"\n]*"|\s'[^'\n]*')?\))"""
)
REFERENCE = re.compile(r"^( {0,3}\[[^\][\n]+\]: *)(\S+)()", re.MULTILINE)


class Pictures:
    def __init__(self, alongside: dict[str, bytes], most_bytes: float):
        self.alongside, self.bytes_left = alongside, 2 * most_bytes
        self.shown: set[str] = set()

    def embed(self, markdown: str, attachments: dict[str, Any]) -> str:
        def as_markdown(tag: re.Match[str]) -> str:
            address = unescape(tag[1] or tag[2] or tag[3] or "")
            embedded = sanitise.EMBEDDED_IMAGE.match(address)
            data = address if embedded else self._data(address, attachments)
            return f"![](<{data}>)" if data else tag[0]

        def with_data(link: re.Match[str]) -> str:
            data = self._data(link[2].strip("<>"), attachments)
            return f"{link[1]}{data}{link[3]}" if data else link[0]

        return REFERENCE.sub(with_data, INLINE.sub(with_data, TAG.sub(as_markdown, markdown)))

    def _data(self, address: str, attachments: dict[str, Any]) -> str:
        """One picture shown many times must not fill the memory."""
        data = self._find(address, attachments) if self.bytes_left > 0 else ""
        self.bytes_left -= len(data)
        return data

    def _find(self, address: str, attachments: dict[str, Any]) -> str:
        if address.startswith("attachment:"):
            name = address.removeprefix("attachment:")
            attached = sanitise.part(attachments, name) or sanitise.part(attachments, unquote(name))
            for kind, content in attached.items():
                return sanitise.text(
                    f"data:{kind};base64,{''.join(sanitise.text(content).split())}"
                )
            return ""
        if address.startswith("data:"):
            return ""
        # An LMS drops the folders that a picture lay in.
        path = PurePosixPath(unquote(address[:1000]).replace("\\", "/"))
        named = [name for name in self.alongside if name.rpartition("/")[2] == path.name]
        if not named or not (kind := KINDS.get(path.suffix.lower())):
            return ""
        self.shown.add(name := str(path) if str(path) in named else named[0])
        return f"data:image/{kind};base64,{base64.b64encode(self.alongside[name]).decode()}"

    def not_shown(self) -> list[str]:
        """The pictures and documents that came alongside, and that no cell has shown so far."""
        readable = (name for name in self.alongside if name.lower().endswith((*KINDS, *DOCUMENTS)))
        return [name for name in readable if name not in self.shown]

    def announce(self, name: str) -> str:
        title, picture = name.replace("`", "'"), self._data(name, {})
        return f"Handed in alongside: `{title}`" + f"\n\n![]({picture})" * bool(picture)
