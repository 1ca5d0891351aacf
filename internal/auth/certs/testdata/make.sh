#!/usr/bin/env bash
# Writes the stores in this directory with the real tools: OpenSSL 3 and a JDK.
# Their keys guard nothing.
set -euo pipefail
cd "$(dirname "$0")"
out=$PWD work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
rm -f keys-* trust-* ./*.pem subjects.txt
cd "$work"
days=36500 ec=(-newkey ec -pkeyopt ec_paramgen_curve:P-256)
keytool() { command keytool -J-XX:TieredStopAtLevel=1 -noprompt "$@"; }
sign() { openssl x509 -req -CA ca.pem -CAkey ca.key -days $days; }

openssl req -x509 "${ec[@]}" -nodes -keyout ca.key -out ca.pem -days $days -subj /CN=ca
openssl req -x509 "${ec[@]}" -nodes -keyout other.key -out other.pem -days $days -subj /CN=other
openssl req -newkey rsa:2048 -nodes -keyout node.key -subj /CN=kafka | sign >node.pem

# As Kafka's manual does it: the authority is an entry of its own beside the key.
for type in JKS PKCS12; do
	store=(-keystore "$out/keys-keytool.${type,,}" -storetype "$type" -storepass store-secret)
	key=(-alias node)
	[[ $type == JKS ]] && key+=(-keypass key-secret)
	keytool "${store[@]}" "${key[@]}" -genkeypair -keyalg RSA -dname CN=kafka
	keytool "${store[@]}" -alias ca -importcert -file ca.pem
	keytool "${store[@]}" "${key[@]}" -certreq | sign | keytool "${store[@]}" "${key[@]}" -importcert
	for name in other ca; do
		keytool -keystore "$out/trust-keytool.${type,,}" -storetype "$type" -storepass store-secret -alias $name -importcert -file $name.pem
	done
done

cp "$out/keys-keytool.pkcs12" "$out/keys-two.pkcs12"
store=(-keystore "$out/keys-two.pkcs12" -storepass store-secret -alias second)
keytool "${store[@]}" -genkeypair -keyalg EC -dname CN=second
keytool "${store[@]}" -certreq | openssl x509 -req -CA ca.pem -CAkey ca.key -days $days -extfile <(echo subjectAltName=DNS:second) | keytool "${store[@]}" -importcert
keytool -J-Dkeystore.pkcs12.legacy -importkeystore -srckeystore "$out/keys-keytool.pkcs12" -srcstorepass store-secret \
	-destkeystore "$out/keys-java8.pkcs12" -deststorepass store-secret

export=(openssl pkcs12 -export -passout pass:store-secret)
cat other.pem ca.pem >both.pem
"${export[@]}" -in node.pem -inkey node.key -certfile both.pem -out "$out/keys-openssl.pkcs12"
"${export[@]}" -in node.pem -inkey node.key -legacy -out "$out/keys-openssl1.pkcs12"
"${export[@]}" -in node.pem -inkey node.key -certpbe NONE -keypbe NONE -nomac -out "$out/keys-clear.pkcs12"
"${export[@]}" -in node.pem -inkey node.key -passout pass: -out "$out/keys-nopassword.pkcs12"
"${export[@]}" -in both.pem -nokeys -out "$out/trust-openssl.pkcs12"
cp both.pem "$out/trust-openssl.pem"

encrypt() { openssl pkcs8 -topk8 -in node.key -passout pass:key-secret "$@" | cat - node.pem; }
encrypt >"$out/keys-aes.pem"
encrypt -v1 PBE-SHA1-3DES >"$out/keys-pbe.pem"
encrypt -v2 des3 >"$out/keys-des3.pem" # What openssl req writes.
openssl rsa -in node.key -traditional | cat ca.pem node.pem - >"$out/keys-pkcs1.pem"
openssl rsa -in node.key -traditional -aes128 -passout pass:key-secret | cat - node.pem >"$out/keys-old.pem"
openssl pkcs12 -in "$out/keys-openssl.pkcs12" -passin pass:store-secret -nodes -out "$out/keys-dumped.pem"

# A key password of its own, which keytool will not write, and how Java spells subjects.
cat >Make.java <<'END'
import java.io.*;
import java.security.KeyStore;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

class Make {
	public static void main(String[] args) throws Exception {
		char[] password = "store-secret".toCharArray();
		var store = KeyStore.getInstance(new File(args[0], "keys-keytool.pkcs12"), password);
		store.setKeyEntry("node", store.getKey("node", password), "key-secret".toCharArray(), store.getCertificateChain("node"));
		try (var file = new FileOutputStream(new File(args[0], "keys-java.pkcs12"))) {
			store.store(file, password);
		}
		try (var file = new PrintStream(new File(args[0], "subjects.txt"), "UTF-8")) {
			for (String name : new String[] {
				"CN=a, OU=b, O=c, L=d, ST=e, C=GB", "C=GB, O=c, CN=a", "UID=u, DC=example, DC=com", "CN=a + OU=b, STREET=c",
				"EMAILADDRESS=a@example.com, SERIALNUMBER=7, CN=a", "CN=\"a,b=c+d<e>f#g;h\\\"i\\\\j\"", "CN=\\ \\ a b\\ ", "CN=\\#a",
				"CN=Zo\u00eb \u6771\u4eac", "CN=a\\00b", "CN=*.example.com", "CN=#020107", "CN=#13032a5f40", "",
			}) {
				byte[] der = new X500Principal(name).getEncoded();
				file.println(HexFormat.of().formatHex(der) + "|" + new X500Principal(der).getName() + "|");
			}
		}
	}
}
END
java Make.java "$out"
chmod 644 "$out"/keys-* "$out"/trust-*
