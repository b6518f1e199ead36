"""Read a report as a tree of elements."""

from html.parser import HTMLParser


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    @property
    def text(self):
        parts = [child if isinstance(child, str) else child.text for child in self.children]
        return "" if self.tag == "style" else " ".join(" ".join(parts).split())

    def all(self, name=None):
        """List the elements inside this one, or those with this tag or class."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                names = (None, child.tag, *child.attributes.get("class", "").split())
                found += [child] * (name in names) + child.all(name)
        return found

    def texts(self, name):
        return [element.text for element in self.all(name)]

    def rows(self):
        return [row.texts("td") for row in self.all("tr") if row.all("td")]

    def fold(self, summary):
        (found,) = [each for each in self.all("details") if each.texts("summary")[0] == summary]
        return found

    def card(self, title):
        (found,) = [each for each in self.all("ale-card") if each.texts("h3") == [title]]
        return found


def parse(html):
    stack = [Element("", [])]

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            stack[-1].children.append(element := Element(tag, attributes))
            if tag != "meta":
                stack.append(element)

        def handle_endtag(self, tag):
            assert stack.pop().tag == tag

        def handle_data(self, data):
            stack[-1].children.append(data)

    Parser().feed(html)
    (root,) = stack
    return root


def as_numbers(entries):
    return [float(entry.replace("−", "-").replace(",", "")) for entry in entries]


def assert_self_contained(page):
    assert not {"script", "img", "link", "i", "iframe"} & {each.tag for each in page.all()}
    attributes = [pair for each in page.all() for pair in each.attributes.items()]
    ids = [value for name, value in attributes if name == "id"]
    assert len(ids) == len(set(ids))
    targets = [value for name, value in attributes if name.endswith(("href", "src"))]
    targets += [value[4:-1] for name, value in attributes if name == "clip-path"]
    assert {each for each in targets if not each.startswith("data:")} <= {f"#{id}" for id in ids}
