# The README's own steps, in an image. No CI builds it.
FROM python:3.11-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends git libgomp1 make \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /fedbench
COPY . .
# What `make repro` installs. For PyTorch and the other extras, use `make install`.
RUN make .venv/.runtime
ENV PATH="/fedbench/.venv/bin:$PATH"
CMD ["make", "repro"]
