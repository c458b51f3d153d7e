"""Reading and working the report in a browser."""

import csv

from playwright.sync_api import expect


def pressed(page, card=0):
    return page.locator("article").nth(card).locator("[aria-pressed=true]").all_text_contents()


def exported(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path


def decide(page, title, key="", **fields):
    page.get_by_label(f"Open {title}", exact=True).click()
    if key:
        page.keyboard.press(key)
    for field, text in fields.items():
        page.fill(f"#{field}", text)
    page.click("#close")
    page.wait_for_function("() => !history.state?.open")


def shown(page):
    """Each card's decision, and what it says of that."""
    script = """cards => cards.map(card => [
        card.querySelector('h3').textContent,
        [...card.querySelectorAll('[aria-pressed=true], .decided > *')].map(node => node.textContent),
    ])"""
    return {title: said for title, said in page.locator("article").evaluate_all(script) if said}


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def imported(page, path):
    page.evaluate("import('dom').then(({ say }) => say())")
    page.set_input_files("#import-file", path)
    expect(page.locator("#message")).to_contain_text(f"Imported {path.name}")
    return page.locator("#message").text_content()
