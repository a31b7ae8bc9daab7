FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 SAYSO_DATA_DIR=/data
RUN useradd --uid 10001 --create-home sayso && install -d -o sayso -m 700 /data

WORKDIR /app
COPY requirements.txt ./
# The Gemini, Stripe and search extras, at the versions that the tests run with.
COPY requirements-dev.txt ./
RUN pip install --no-cache-dir --requirement requirements.txt --constraint requirements-dev.txt google-genai stripe onnxruntime

COPY manage.py ./
COPY approvals approvals
COPY assistant assistant
COPY project project
COPY templates templates
RUN python -m compileall -q .

USER 10001
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["python", "manage.py"]
CMD ["serve", "--host", "0.0.0.0"]
