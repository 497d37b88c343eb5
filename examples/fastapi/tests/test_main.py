from app.main import app
from fastapi.testclient import TestClient

client = TestClient(app)


def test_a_slug_joins_words():
    assert client.get("/slug", params={"title": "Green Tea"}).json() == "green-tea"


def test_a_slug_has_no_accent_or_punctuation():
    assert client.get("/slug", params={"title": "Café, au lait!"}).json() == "cafe-au-lait"
