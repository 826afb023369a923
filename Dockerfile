FROM python:3.12-slim
ENV PYTHONUNBUFFERED=1 KSCHED_DATA_DIR=/data

WORKDIR /app
COPY . .
# The lock also pins the development tools; as a constraint, it installs only what ksched needs to run.
RUN pip install --no-cache-dir --constraint requirements.lock . \
    && useradd --system --uid 10001 ksched \
    && install -d -o ksched -m 0700 /data

USER ksched
EXPOSE 8000
CMD ["daphne", "--bind", "0.0.0.0", "--port", "8000", "--verbosity", "0", "kschedweb.asgi:application"]
