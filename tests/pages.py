"""Reading and working the report in a browser."""


def pressed(page, card=0):
    return page.locator("article").nth(card).locator("[aria-pressed=true]").all_text_contents()


def exported(page, button, path):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path)
    return path
