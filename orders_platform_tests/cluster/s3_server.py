"""SeaweedFS as an S3 server that requires credentials."""

import secrets
from contextlib import contextmanager, suppress

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from .installed import installed
from .process import LOOPBACK, Server, free_ports

BUCKET = "orders"
REGION = "us-east-1"
PORT_FLAGS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3Server(Server):
    """Has one bucket, `BUCKET`. Objects outlive an outage."""

    def __init__(self, folder):
        ports = dict(zip(PORT_FLAGS, free_ports(len(PORT_FLAGS)), strict=True))
        self.endpoint = f"http://{LOOPBACK}:{ports['-s3.port']}"
        self.access_key, self.secret_key = secrets.token_hex(10), secrets.token_hex(20)
        self.client = botocore.session.Session().create_client(
            "s3",
            region_name=REGION,
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            config=Config(retries={"total_max_attempts": 4}),  # SeaweedFS drops the odd request under load
        )
        command = [
            installed("seaweedfs") / "bin/weed",
            "server",
            "-dir=.",
            f"-ip={LOOPBACK}",
            f"-ip.bind={LOOPBACK}",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=32",
            "-s3",
            "-s3.port.iceberg=0",
            *(f"{flag}={port}" for flag, port in ports.items()),
        ]
        # SeaweedFS makes these keys its only identity.
        super().__init__(command, folder, self._stores_objects, self.client_environment)

    @property
    def client_environment(self):
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def put(self, key, text):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=text.encode())

    @contextmanager
    def outage(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    def _stores_objects(self):
        # The port opens before the storage behind it is ready, so only a round trip tells.
        with suppress(BotoCoreError, ClientError):
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            self.client.put_object(Bucket=BUCKET, Key=".ready", Body=b"ready")
            self.client.delete_object(Bucket=BUCKET, Key=".ready")
            return True
        return False
