from fastapi import FastAPI

app = FastAPI()


@app.get("/health")
def health() -> str:
    return "ok"


@app.get("/slug")
def slug(title: str) -> str:
    return title.lower().replace(" ", "-")
