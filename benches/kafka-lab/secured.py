"""A listener for each way to log in, and a `client.properties` for each. The user `reader` may only describe."""

import base64
import json
import time

from rig import Rig, free_port

SECRET = "S3CRET-pw"
PROTOCOLS = {"MUTUAL": "SSL", "SECURE": "SASL_SSL", "LOGIN": "SASL_PLAINTEXT", "FAR": "PLAINTEXT"}
PORTS = {name: free_port() for name in PROTOCOLS}
MODULES = "org.apache.kafka.common.security"


def make_stores(rig: Rig) -> None:
    """The broker's certificate is for 127.0.0.1, and not for localhost. Nothing trusts `stranger.pem`."""
    new_key = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    rig.type(f"""
        for name in ca stranger; do {new_key} -subj /CN=$name -keyout $name.key -out $name.pem; done
        for name in broker reader; do
          {new_key} {signed} -subj /CN=$name -keyout $name.key -out $name.pem
          openssl pkcs12 -export -in $name.pem -inkey $name.key -certfile ca.pem -out $name.p12 -passout pass:{SECRET}
        done
        openssl pkcs12 -export -nokeys -in ca.pem -out trust.p12 -passout pass:{SECRET}
        openssl pkcs8 -topk8 -in reader.key -v2 aes-256-cbc -passout pass:{SECRET} | cat - reader.pem > reader-locked.pem
        keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass {SECRET}
        keytool -importcert -noprompt -file ca.pem -keystore trust-pkcs12.jks -storetype PKCS12 -storepass {SECRET}
        keytool -importkeystore -srckeystore reader.p12 -srcstorepass {SECRET} -destkeystore reader.jks -deststoretype JKS -deststorepass {SECRET}
    """)


def broker_settings(rig: Rig) -> str:
    make_stores(rig)
    listeners = [f"PLAINTEXT://{rig.address}", *(f"{name}://127.0.0.1:{port}" for name, port in PORTS.items())]
    settings = {
        "listeners": ",".join([*listeners, f"CONTROLLER://{rig.controller}"]),
        # Nothing listens where FAR is advertised.
        "advertised.listeners": ",".join([*listeners[:-1], f"FAR://127.0.0.1:{free_port()}"]),
        "listener.security.protocol.map": ",".join(f"{a}:{b}" for a, b in PROTOCOLS.items()) + ",PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "ssl.keystore.location": rig.folder / "broker.p12",
        "ssl.keystore.password": SECRET,
        "ssl.truststore.location": rig.folder / "trust.jks",
        "listener.name.mutual.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    for listener in ["secure", "login"]:
        for mechanism, module in [
            ("plain", f'plain.PlainLoginModule required user_reader="{SECRET}" user_nobody="{SECRET}"'),
            ("scram-sha-256", "scram.ScramLoginModule required"),
            ("scram-sha-512", "scram.ScramLoginModule required"),
            ("oauthbearer", 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"'),
        ]:
            settings[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = f"{MODULES}.{module};"
    for topic in ["share.coordinator.state.topic", "transaction.state.log"]:
        settings |= {f"{topic}.{key}": 1 for key in ["replication.factor", "min.isr", "num.partitions"]}
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def add_the_reader(rig: Rig) -> None:
    tool = "--bootstrap-server $BROKER"
    rig.type(f"kafka-acls.sh {tool} --add --allow-principal User:reader --operation Describe --topic '*' --group '*'")
    for bits in [256, 512]:
        rig.type(f"kafka-configs.sh {tool} --alter --entity-type users --entity-name reader --add-config 'SCRAM-SHA-{bits}=[password={SECRET}]'")


def token(seconds_left: int) -> str:
    """An unsigned JWT, which Kafka's default validator takes."""
    parts = [{"alg": "none"}, {"sub": "reader", "iat": int(time.time()) - 600, "exp": int(time.time()) + seconds_left}]
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def sasl(protocol: str, mechanism: str, user: str = "reader", password: str = SECRET) -> str:
    jaas = f"{MODULES}.scram.ScramLoginModule required \\\n  username='{user}' password=\"{password}\";"
    return f"security.protocol={protocol}\nsasl.mechanism={mechanism}\nsasl.jaas.config={jaas}\nssl.truststore.location=ca.pem\n"


def logins(rig: Rig) -> list[tuple[str, str]]:
    """Each listener and properties with which `reader` gets in."""

    def inline(file: str) -> str:
        return (rig.folder / file).read_text().strip().replace("\n", " \\\n")

    trusts = ["trust.jks", "trust.p12", "trust-pkcs12.jks"]
    stores = [f"ssl.truststore.location={trust}\nssl.truststore.password={SECRET}\nssl.keystore.location=reader.jks" for trust in trusts]
    stores += [
        "ssl.truststore.location=trust.jks\nssl.keystore.location=reader.p12",
        f"ssl.truststore.location=ca.pem\nssl.keystore.location=reader-locked.pem\nssl.key.password={SECRET}",
        "ssl.ca.location=ca.pem\nssl.certificate.location=reader.pem\nssl.key.location=reader.key",
        f"ssl.truststore.certificates={inline('ca.pem')}\nssl.keystore.key={inline('reader.key')}\nssl.keystore.certificate.chain={inline('reader.pem')}",
    ]
    mutual = [("MUTUAL", f"security.protocol=SSL\nssl.keystore.password={SECRET}\n{store}\n") for store in stores]
    by_password = [("SECURE", sasl("SASL_SSL", mechanism)) for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]]
    return [*mutual, *by_password, ("LOGIN", sasl("SASL_PLAINTEXT", "SCRAM-SHA-512"))]
