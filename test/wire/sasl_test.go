package wire

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/test/cluster"
	"highwater/test/secure"
)

func wantSASLCount(t *testing.T, c *cluster.Cluster, series string, want float64) {
	t.Helper()
	if got := c.Node(1).Metric("kafka_server_socket_server_metrics_"+series, "SASL_PLAINTEXT"); got != want {
		t.Errorf("%s is %v, want %v", series, got, want)
	}
}

func TestSASLLogsInWithEachMechanismAndVersion(t *testing.T) {
	cluster.Run(t, saslNode(), func(t *testing.T, c *cluster.Cluster) {
		for _, mechanism := range saslMechanisms {
			for _, version := range []int16{bareTokens, 0, 1, 2} {
				caller := callNode1(t, c)
				caller.ask(new(kmsg.ApiVersionsRequest))
				if reply := caller.logIn(asAlice(mechanism), version); reply == nil || reply.ErrorCode != 0 || reply.SessionLifetimeMillis != 0 {
					t.Fatalf("%s v%d: got %+v", mechanism, version, reply)
				}
				time.Sleep(11 * time.Second) // Past the deadline for logging in.
				caller.wantServed()
			}
		}
		wantSASLCount(t, c, "successful_authentication_total", 12)
	})
}

func TestSASLIsRequiredOverTLSToo(t *testing.T) {
	plan := secure.Plan{Protocol: auth.SASLSSL, Users: []string{"alice"}}
	cluster.Run(t, cluster.Combined(1).Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		encrypted := plan.Login("alice")
		encrypted.Mechanism = nil
		callNode1With(t, c, encrypted).wantShutOut()
		for _, version := range []int16{bareTokens, 2} {
			caller := callNode1With(t, c, encrypted)
			caller.logIn(asAlice(auth.Plain), version)
			caller.wantServed()
		}
	})
}

func TestSASLRefusesAWrongPasswordLateAndOnce(t *testing.T) {
	cluster.Run(t, saslNode("connection.failed.authentication.delay.ms=3000"), func(t *testing.T, c *cluster.Cluster) {
		for _, mechanism := range saslMechanisms {
			for _, user := range []string{"alice", secure.Password("typed as a name")} {
				for _, version := range []int16{bareTokens, 2} {
					caller, start := callNode1(t, c), time.Now()
					reply := caller.logIn(proofOf(mechanism, user, secure.Password("bob")), version)
					if took := time.Since(start).Round(time.Second); took != 3*time.Second {
						t.Errorf("%s v%d of %s was refused after %s", mechanism, version, user, took)
					}
					if version == bareTokens && reply != nil || version != bareTokens &&
						(reply.ErrorCode != kerr.SaslAuthenticationFailed.Code || *reply.ErrorMessage != "Authentication failed: invalid username or password") {
						t.Errorf("%s v%d of %s: got %+v", mechanism, version, user, reply)
					}
					caller.wantClosedAfter(0)
				}
			}
		}
		wantSASLCount(t, c, "failed_authentication_total", 12)
		if !c.Logged("wrong password") || !c.Logged("unknown user") || c.Logged(secure.Secret) {
			t.Error("the log should have both reasons, and no password")
		}
	})
}

func TestSASLLetsNothingElseComeFirst(t *testing.T) {
	cluster.Run(t, saslNode(), func(t *testing.T, c *cluster.Cluster) {
		password := &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00" + secure.Password("alice"))}
		for _, request := range []kmsg.Request{cluster.CreateRequest("t", []int32{1}), password} {
			caller := callNode1(t, c)
			caller.post(request)
			caller.wantClosedAfter(0)
		}
		halfway := func() saslCaller {
			caller := callNode1(t, c)
			caller.handshake(1, auth.ScramSHA256)
			caller.offer([]byte("n,,n=alice,r=abc"), 1)
			return caller
		}
		for _, withoutCode := range []kmsg.Request{cluster.CreateRequest("t", []int32{1}), &kmsg.MetadataRequest{Version: 12}} {
			caller := halfway()
			caller.post(withoutCode)
			caller.wantClosedAfter(0)
		}
		first, second := halfway(), halfway()
		versions := first.ask(new(kmsg.ApiVersionsRequest)).(*kmsg.ApiVersionsResponse)
		metadata := second.ask(&kmsg.MetadataRequest{Version: 13}).(*kmsg.MetadataResponse)
		if want := kerr.IllegalSaslState.Code; versions.ErrorCode != want || metadata.ErrorCode != want || len(metadata.Brokers) > 0 {
			t.Errorf("in the middle of a login, got %+v and %+v", versions, metadata)
		}
		first.wantClosedAfter(0)
		second.wantClosedAfter(0)

		// What was sent behind a wrong password is not served either.
		caller := callNode1(t, c)
		caller.handshake(1, auth.Plain)
		caller.post(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00guess")})
		caller.post(password)
		caller.post(cluster.CreateRequest("t", []int32{1}))
		caller.frame()
		caller.wantClosedAfter(0)

		if topics := cluster.Ask[*kmsg.MetadataResponse](c, 1, new(kmsg.MetadataRequest)).Topics; len(topics) > 0 {
			t.Errorf("a stranger created %+v", topics)
		}
		if !c.Logged("API 19 (CreateTopics) came before a login") {
			t.Error("the log does not say what happened")
		}
	})
}

func TestSASLHandshakeErrors(t *testing.T) {
	cluster.Run(t, saslNode(), func(t *testing.T, c *cluster.Cluster) {
		for version := range int16(2) {
			caller := callNode1(t, c)
			reply := caller.handshake(version, "GSSAPI")
			if reply.ErrorCode != kerr.UnsupportedSaslMechanism.Code || !slices.Equal(reply.SupportedMechanisms, saslMechanisms) {
				t.Errorf("v%d: got %+v", version, reply)
			}
			caller.wantClosedAfter(0)
		}
		caller := callNode1(t, c)
		caller.handshake(1, auth.Plain)
		if reply := caller.handshake(1, auth.Plain); reply.ErrorCode != kerr.IllegalSaslState.Code {
			t.Errorf("a second handshake got %+v", reply)
		}
		caller.wantClosedAfter(0)
	})
}

func TestSASLIsIllegalWhereNoLoginIsDue(t *testing.T) {
	for name, shape := range map[string]cluster.Shape{"without SASL": cluster.Combined(1), "after a login for ever": saslNode()} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				caller := callNode1(t, c)
				if shape.Security.Protocol.SASL() {
					caller.logIn(asAlice(auth.Plain), 2)
				}
				handshake, authenticate := caller.handshake(1, auth.Plain), caller.offer([]byte("\x00bob\x00"+secure.Password("bob")), 2)
				if want := kerr.IllegalSaslState.Code; handshake.ErrorCode != want || authenticate.ErrorCode != want {
					t.Errorf("got %+v and %+v", handshake, authenticate)
				}
				caller.wantServed()
			})
		})
	}
}

func TestSASLLimitsAStrangersBytesAndTime(t *testing.T) {
	cluster.Run(t, saslNode("sasl.server.max.receive.size=5000"), func(t *testing.T, c *cluster.Cluster) {
		announce := func(size int32, key kmsg.Key) []byte {
			return kbin.AppendInt32(kbin.AppendInt32(nil, size), int32(key)<<16)
		}
		for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.SASLHandshake} {
			caller := callNode1(t, c)
			caller.write(announce(5001, key))
			caller.wantClosedAfter(0)
		}
		for _, size := range []int32{5001, -1} {
			caller := callNode1(t, c)
			caller.handshake(0, auth.Plain)
			caller.write(announce(size, 0))
			caller.wantClosedAfter(0)
		}
		if !c.Logged("a frame of 5001 bytes is above sasl.server.max.receive.size") {
			t.Error("the log does not name the limit")
		}

		// Below the limit, a token may be larger than a connection's own buffer.
		long := callNode1(t, c)
		long.handshake(0, auth.ScramSHA256)
		if long.offer([]byte("n,,n=alice,r="+strings.Repeat("x", 4900)), bareTokens) == nil {
			t.Error("a long token got no challenge")
		}

		callNode1(t, c).wantClosedAfter(10 * time.Second)
		chatty := callNode1(t, c)
		for range 3 {
			time.Sleep(3 * time.Second)
			chatty.ask(new(kmsg.ApiVersionsRequest))
		}
		chatty.wantClosedAfter(time.Second)

		user := callNode1(t, c)
		user.logIn(asAlice(auth.Plain), 2)
		user.ask(&kmsg.DescribeGroupsRequest{Groups: []string{strings.Repeat("g", 6000)}})
	})
}

func TestSASLLoginsExpireUnlessRenewed(t *testing.T) {
	cluster.Run(t, saslNode("listener.name.sasl_plaintext.connections.max.reauth.ms=30000"), func(t *testing.T, c *cluster.Cluster) {
		loggedIn := func(mechanism string) saslCaller {
			caller := callNode1(t, c)
			if reply := caller.logIn(asAlice(mechanism), 2); reply.SessionLifetimeMillis != 30000 {
				t.Fatalf("got %+v", reply)
			}
			return caller
		}
		renewing, late, lazy := loggedIn(auth.ScramSHA512), loggedIn(auth.Plain), loggedIn(auth.Plain)
		for range 3 {
			time.Sleep(25 * time.Second)
			renewing.wantServed()
			renewing.logIn(asAlice(auth.ScramSHA512), 2)
		}
		late.logIn(asAlice(auth.Plain), 1)
		late.wantServed()
		lazy.wantShutOut()
		wantSASLCount(t, c, "successful_reauthentication_total", 4)
		wantSASLCount(t, c, "expired_connections_killed_count", 1)

		for _, other := range [][2]string{{"bob", secure.Password("bob")}, {"alice", "guess"}} {
			caller := loggedIn(auth.Plain)
			if reply := caller.logIn(proofOf(auth.Plain, other[0], other[1]), 2); reply.ErrorCode != kerr.SaslAuthenticationFailed.Code {
				t.Errorf("renewing as %s got %+v", other[0], reply)
			}
			caller.wantShutOut()
		}
		switching, halfway, stalled := loggedIn(auth.Plain), loggedIn(auth.Plain), loggedIn(auth.Plain)
		switching.handshake(1, auth.ScramSHA256)
		switching.wantClosedAfter(0)
		halfway.handshake(1, auth.Plain)
		halfway.wantShutOut()
		wantSASLCount(t, c, "failed_reauthentication_total", 4)
		stalled.handshake(1, auth.Plain)
		stalled.wantClosedAfter(10 * time.Second)
	})
}

func TestSASLBeforeANodeAdmitsClients(t *testing.T) {
	shape := cluster.Shape{Brokers: []int32{1, 2}, Controllers: []int32{7}}
	plan := secure.Plan{Protocol: auth.SASLPlaintext, Mechanism: auth.ScramSHA256, Users: []string{"alice", "bob"}}
	cluster.Run(t, shape.Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		c.Node(1).Terminate()
		deleted, err := kadm.NewClient(c.Client()).AlterUserSCRAMs(t.Context(), []kadm.DeleteSCRAM{{User: "bob", Mechanism: kadm.ScramSha256}}, nil)
		if err != nil || deleted.Error() != nil {
			t.Fatal(err, deleted)
		}
		c.Node(1).IsolateFromNodes()
		c.Node(1).Start()

		stranger := callNode1(t, c)
		stranger.post(&kmsg.FetchRequest{Version: 4, ReplicaID: 2}) // A follower's fetch does not wait for admission.
		stranger.wantClosedAfter(0)

		// A node may log in, and so may a user whom the stale metadata still has.
		alice, bob, greeter := callNode1(t, c), callNode1(t, c), callNode1(t, c)
		for user, caller := range map[string]saslCaller{"alice": alice, "bob": bob} {
			if reply := caller.logIn(proofOf(auth.ScramSHA256, user, secure.Password(user)), 2); reply.ErrorCode != 0 {
				t.Fatalf("%s got %+v", user, reply)
			}
			caller.post(new(kmsg.MetadataRequest))
		}
		greeter.post(new(kmsg.ApiVersionsRequest))
		time.Sleep(20 * time.Second) // It is not the client that is late.
		c.Node(1).Rejoin()
		if alice.frame() == nil || greeter.frame() == nil {
			t.Error("a client that waited for the node got no reply")
		}
		if bob.frame() != nil {
			t.Error("a deleted user was served")
		}
		greeter.logIn(asAlice(auth.ScramSHA256), 2)
		greeter.wantServed()
	})
}

func TestSASLGivesAnUnknownUserTheSameSaltOnANewNode(t *testing.T) {
	plan := secure.Plan{Protocol: auth.SASLPlaintext, Mechanism: auth.ScramSHA256}
	cluster.Run(t, cluster.Shape{Brokers: []int32{1}, Controllers: []int32{7}}.Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		salting := func(user string) string {
			caller := callNode1(t, c)
			caller.handshake(1, auth.ScramSHA256)
			_, rest, _ := strings.Cut(string(caller.offer([]byte("n,,n="+user+",r=abc"), 2).SASLAuthBytes), ",")
			return rest
		}
		first := salting("nobody")
		c.Node(1).Wipe()
		c.Node(1).Start()
		c.AwaitReady()
		if again := salting("nobody"); again != first || !strings.HasSuffix(first, ",i=4096") || salting("noone") == first {
			t.Errorf("the salt was %s, and is %s on a new node", first, again)
		}
	})
}
