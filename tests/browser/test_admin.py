"""An operator's day in the admin."""

from playwright.sync_api import expect

from tests.support.builders import node, pod


def test_a_cluster_is_added_packed_and_put_back(new_server, open_page):
    server = new_server().start("--name", "empty")
    page, cluster = open_page(server, "/admin/"), server.cluster("shop")
    page.locator(".model-cluster").get_by_role("link", name="Add").click()
    page.get_by_label("Name:", exact=True).fill("shop")
    page.get_by_label("Speed").select_option("max")
    page.get_by_role("button", name="Save and continue editing").click()
    page.get_by_role("link", name="Configuration").click()
    cluster.apply(node("busy", "16", "32Gi"), node("idle", "16", "32Gi"), pod("resident", "8", "16Gi", on="busy"))

    def lands(name, version):
        expect(page.locator(f"#version-{version}")).to_be_visible()
        cluster.apply(pod(name, "1", "2Gi"))
        return cluster.decided(name)["node"]

    assert lands("first", 1) == "idle"
    page.get_by_label("Scoring strategy").select_option("MostAllocated")
    page.get_by_label("Note").fill("Pack <b>tightly</b>")
    page.get_by_role("button", name="Save as a new version").click()
    assert lands("second", 2) == "busy"
    expect(page.locator("#version-2")).to_contain_text("by owner: Pack <b>tightly</b>")
    expect(page.locator("#version-2 [data-sign='+']")).to_have_text("+        type: MostAllocated")
    page.locator("#version-1").get_by_role("button", name="Go back to this").click()
    assert lands("third", 3) == "idle"

    page.locator(".breadcrumbs").get_by_role("link", name="shop").click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("link", name="Live", exact=True).click()
    expect(page.locator("#connection")).to_have_text("Paused")
    expect(page.locator("#decisions > li")).to_have_count(3)
    page.get_by_role("link", name="Admin").click()
    page.get_by_role("link", name="Who changed it").click()
    expect(page.locator("#change-history")).to_contain_text("Back to version 1")
