"""Reading and editing one XMP packet, leaving every property but ours as it was.

A packet remembers what we wrote, in our own namespace. Whatever differs from that is a person's.
"""

import re
from collections.abc import Sequence

from lxml import etree

from scenetale_core.errors import ScenetaleError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "scenetale": "urn:scenetale:xmp:1#",
}
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
TOOLKIT = "{adobe:ns:meta/}xmptk"

DESCRIPTIONS = ("dc:description", "tiff:ImageDescription")
# Immich reads the first two and not dc:subject. Each has its kind of array, and the mark that
# separates a hierarchy's levels.
KEYWORD_LISTS = {
    "digiKam:TagsList": ("Seq", "/"),
    "lr:hierarchicalSubject": ("Bag", "|"),
    "dc:subject": ("Bag", None),
}
# ExifTool, and so Immich, ignores namespaces: these names must not be any standard tag's.
WRITTEN, WRITER, ADDED = (
    f"scenetale:{name}" for name in ("WrittenCaption", "WrittenBy", "AddedKeywords")
)
COPIED = "copied"
"""The writer of a description copied from elsewhere, which follows its source when that changes."""

EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="scenetale">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>""".encode()

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Packet:
    def __init__(self, content: bytes = EMPTY, lenient: bool = False) -> None:
        """`lenient` reads what it can of damaged XML, which must then not be written back."""
        parser = etree.XMLParser(resolve_entities=False, recover=lenient)
        try:
            self.root = etree.fromstring(content, parser)
        except etree.XMLSyntaxError as error:
            raise ScenetaleError(f"not well-formed XML: {error.msg}") from None
        rdf = None if self.root is None else next(self.root.iter(_tag("rdf:RDF")), None)
        if rdf is None or self.root.getroottree().docinfo.doctype:
            raise ScenetaleError("XML, but not XMP")
        self.nodes = rdf.findall(_tag("rdf:Description")) or [
            etree.SubElement(rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
        ]

    def __bytes__(self) -> bytes:
        return etree.tostring(self.root.getroottree(), encoding="utf-8") + b"\n"

    @property
    def saved_by_others(self) -> bool:
        return self.root.get(TOOLKIT) != "scenetale"

    def values(self, name: str) -> list[str]:
        """A property's texts, whether it is an attribute, an element or an array."""
        texts = [node.get(_tag(name), "") for node in self.nodes]
        texts += ["".join(item.itertext()) for item in self._items(name)]
        return [text.strip() for text in texts if text.strip()]

    def descriptions(self) -> list[str]:
        return [text for name in DESCRIPTIONS for text in self.values(name)]

    def persons_description(self) -> str | None:
        ours = self.values(WRITTEN)
        return next((text for text in self.descriptions() if text not in ours), None)

    def models_description(self) -> list[str]:
        return [] if self.values(WRITER) == [COPIED] else self.values(WRITTEN)

    def describe(self, text: str, writer: str) -> None:
        """Replaces our earlier description. A person's stays, and so does their deleting ours."""
        text = _clean(text)
        if not text or self.persons_description():
            return
        if self.values(WRITTEN) != [text]:
            for name in DESCRIPTIONS:
                if name == "dc:description" or self.values(name):
                    self._replace(name, [text], "Alt")
            self._replace(WRITTEN, [text])
        self._replace(WRITER, [_clean(writer)])

    def tag(self, keywords: Sequence[str], elsewhere: Sequence["Packet"] = ()) -> None:
        """Replaces our earlier keywords. A person's stay, and one that they deleted stays away.

        A sidecar's list hides the photo's, so a new list starts with the keywords `elsewhere`.
        """
        keywords = [keyword for keyword in dict.fromkeys(map(_clean, keywords)) if keyword]
        earlier = self.values(ADDED)
        sources = [self] if earlier else [self, *elsewhere]
        theirs = {name: _persons_keywords(sources, name) for name in KEYWORD_LISTS}
        taken = {keyword.casefold() for listed in theirs.values() for keyword in listed}
        added = [keyword for keyword in keywords if keyword.casefold() not in taken]
        if set(added) == set(earlier):
            return
        new = [keyword for keyword in added if keyword not in earlier]
        dropped = set(earlier) - set(added)
        for name, (kind, _) in KEYWORD_LISTS.items():
            arrays = [array for e in self._elements(name) for array in e.iterchildren("{*}*")]
            if arrays:
                _edit_array(arrays[0], dropped, new)
            else:
                self._replace(name, [*theirs[name], *new], kind)
        self._replace(ADDED, added, "Bag")

    def _elements(self, name: str) -> list[etree._Element]:
        return [element for node in self.nodes for element in node.findall(_tag(name))]

    def _items(self, name: str) -> list[etree._Element]:
        return [
            item
            for element in self._elements(name)
            for item in element.findall("*/rdf:li", NAMESPACES) or [element]
        ]

    def _replace(self, name: str, texts: Sequence[str], kind: str | None = None) -> None:
        if self.values(name) == texts:
            return
        for node in self.nodes:
            node.attrib.pop(_tag(name), None)
        for element in self._elements(name):
            element.getparent().remove(element)
        if not texts:
            return
        node, prefix = self.nodes[0], name.partition(":")[0]
        element = etree.SubElement(node, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
        if kind:
            array = etree.SubElement(element, _tag(f"rdf:{kind}"))
            language = {LANGUAGE: "x-default"} if kind == "Alt" else {}
            for text in texts:
                etree.SubElement(array, _tag("rdf:li"), language).text = text
            etree.indent(element, " ", level=3)
        else:
            element.text = texts[0]
        if (previous := element.getprevious()) is None:
            node.text = "\n   "
        else:
            previous.tail = "\n   "
        element.tail = "\n  "


def packet_of(description: str | None, keywords: Sequence[str], packet: Packet) -> Packet:
    """Only a person's words: the description, and the keywords of `packet` or else `keywords`."""
    words = Packet()
    words._replace("dc:description", [_clean(description or "")], "Alt")
    plain = [keyword for keyword in dict.fromkeys(map(_clean, keywords)) if keyword]
    for name, (kind, _) in KEYWORD_LISTS.items():
        tagged = any(map(packet.values, KEYWORD_LISTS))
        words._replace(name, _persons_keywords([packet], name) if tagged else plain, kind)
    return words


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _clean(text: str) -> str:
    return NOT_XML.sub(" ", text).strip()


def _edit_array(array: etree._Element, dropped: set[str], new: Sequence[str]) -> None:
    for item in array.findall(_tag("rdf:li")):
        if item.text in dropped:
            array.remove(item)
    for text in new:
        etree.SubElement(array, _tag("rdf:li")).text = text
    etree.indent(array, " ", level=4)


def _persons_keywords(packets: Sequence[Packet], name: str) -> list[str]:
    """From the first list called `name`, even an empty one, or else from another list."""
    for other in (name, *KEYWORD_LISTS):
        for packet in packets:
            if packet._elements(other) or packet.values(other):
                added = packet.values(ADDED)
                return [_respell(k, other, name) for k in packet.values(other) if k not in added]
    return []


def _respell(keyword: str, source: str, target: str) -> str:
    (_, split_at), (_, join_with) = KEYWORD_LISTS[source], KEYWORD_LISTS[target]
    levels = keyword.split(split_at) if split_at else [keyword]
    return join_with.join(levels) if join_with else levels[-1]
