package login

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
)

// answer makes the bytes that a server sends for a request's frame.
type answer func(request string) []byte

func reply(response kmsg.Response) []byte {
	response.SetVersion(1)
	return kbin.AppendBytes(nil, response.AppendTo(kbin.AppendInt32(nil, correlationID)))
}

func always(bytes []byte) answer { return func(string) []byte { return bytes } }

func token(text string) []byte {
	return reply(&kmsg.SASLAuthenticateResponse{SASLAuthBytes: []byte(text)})
}

var accepts = always(reply(new(kmsg.SASLHandshakeResponse)))

// open logs in to a server that gives these answers, and is then silent.
func open(t *testing.T, mechanism string, answers ...answer) (net.Conn, error) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	go func() {
		for _, answer := range answers {
			var size uint32
			_ = binary.Read(far, binary.BigEndian, &size)
			request, _ := io.ReadAll(io.LimitReader(far, int64(size)))
			_, _ = far.Write(answer(string(request)))
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	password, _ := Password(mechanism, "alice", "s3cret")
	return (&Client{Mechanism: password}).Open(ctx, near, "host")
}

func TestAServerMustProveThatItKnowsThePassword(t *testing.T) {
	challenge := func(iterations string) answer {
		return func(request string) []byte {
			_, nonce, _ := strings.Cut(request, ",r=")
			return token("r=" + nonce + "more,s=c2FsdA==,i=" + iterations)
		}
	}
	for name, answers := range map[string][]answer{
		"a wrong signature": {accepts, challenge("4096"), always(token("v=c2lnbmF0dXJl"))},
		"no signature":      {accepts, challenge("4096"), always(token(""))},
		"no challenge":      {accepts, always(token(""))},
		"a cheap hash":      {accepts, challenge("1")},
	} {
		if _, err := open(t, auth.ScramSHA256, answers...); !Refused(err) || !strings.HasSuffix(err.Error(), "knows the password") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRepliesThatAreNotKafkasAreRefused(t *testing.T) {
	for _, bytes := range []string{"\x15\x03\x03\x00\x02", "\x00\x00\x00\x00", "\x00\x00\x00\x04abcd", "\x00\x00\x00\x04\x7f\xff\xff\xff"} {
		if _, err := open(t, auth.Plain, always([]byte(bytes))); !Refused(err) {
			t.Errorf("%q: got %v", bytes, err)
		}
	}
}

func TestASilentServerIsLeftAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, err := open(t, auth.Plain, accepts); !errors.Is(err, context.DeadlineExceeded) || Refused(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALoginIsRenewedBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins := 0
		welcome := func(string) []byte {
			logins++
			return reply(&kmsg.SASLAuthenticateResponse{SessionLifetimeMillis: 100_000})
		}
		conn, err := open(t, auth.Plain, accepts, welcome, accepts, welcome)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range []int{1, 2, 2} {
			time.Sleep(40 * time.Second)
			if err := conn.(*Session).Renew(t.Context()); err != nil || logins != want {
				t.Fatalf("got %v after %d logins, want %d", err, logins, want)
			}
		}
	})
}

func TestPropertiesChooseTheProtection(t *testing.T) {
	const module = "org.apache.kafka.common.security.scram.ScramLoginModule required "
	const scram = "security.protocol=sasl_ssl|sasl.mechanism=SCRAM-SHA-512 |sasl.jaas.config=" + module
	for text, want := range map[string]string{
		"client.id=a":                         "",
		"security.protocol=SSL":               "TLS",
		scram + "username=a password=s3cret;": "TLS SCRAM-SHA-512",
		scram + "password=s3cret;":            "sasl.jaas.config: needs",
		scram + `username=a password="s3cret`: "sasl.jaas.config: ",
		"security.protocol=TLS":               "security.protocol: ",
		"security.protocol=SASL_PLAINTEXT":    `sasl.mechanism: "GSSAPI" is not supported`,
		"security.protocol=SSL|ssl.truststore.location=" + t.TempDir() + "/none": "ssl.truststore.location: ",
	} {
		properties := map[string]string{}
		for line := range strings.SplitSeq(text, "|") {
			key, value, _ := strings.Cut(line, "=")
			properties[key] = value
		}
		client, err := FromProperties(properties)
		if err != nil {
			if !strings.Contains(want, ": ") || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
			continue
		}
		var got []string
		if client.TLS != nil {
			got = append(got, "TLS")
		}
		if client.Mechanism != nil {
			got = append(got, client.Mechanism.Name())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
