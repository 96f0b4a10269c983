"""Following the links of a report's HTML pages."""

from bs4 import BeautifulSoup


def page_at(path):
    return BeautifulSoup(path.read_text(), "html.parser")


def broken_links(index):
    """Of all pages that it leads to. The docs are left out, as a test's project has none."""
    waiting, pages, broken = [index], {}, []
    while waiting:
        path = waiting.pop()
        if path in pages:
            continue
        page = pages[path] = page_at(path)
        assert not page.select("script, link, img:not([alt])")
        assert page.select_one(f'a[href="{index.name}"]')
        for link in (tag.get("href") or tag["src"] for tag in page.select("a, img")):
            if link.startswith("data:") or "../docs/" in link:
                continue
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            if not target.is_file() or (anchor and not page_at(target).find(id=anchor)):
                broken.append(f"{path.name}: {link}")
            elif target.suffix == ".html":
                waiting.append(target)
    return broken
