package cli

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect"
)

// otherKafka answers ApiVersions, and closes the connection at any other request.
func otherKafka(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = l.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			var head [12]byte // size, key, version and correlation id
			_, _ = io.ReadFull(conn, head[:])
			_, _ = io.CopyN(io.Discard, conn, int64(binary.BigEndian.Uint32(head[:]))-8)
			if binary.BigEndian.Uint16(head[4:]) == uint16(kmsg.ApiVersions) {
				reply := kmsg.NewPtrApiVersionsResponse().AppendTo(head[8:])
				_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
			}
			_ = conn.Close()
		}
	})
	return l.Addr().String()
}

func TestInspectingRefusesInOneLine(t *testing.T) {
	at := " -b " + otherKafka(t)
	for line, want := range map[string]struct {
		status int
		text   string
	}{
		"status":                {exitFailed, "is not Highwater"},
		"explain t":             {exitFailed, "is not Highwater"},
		"clients":               {exitFailed, "is not Highwater"},
		"status t":              {exitUsage, "unexpected argument"},
		"explain":               {exitUsage, "TOPIC is missing"},
		"explain t first":       {exitUsage, "PARTITION is a number"},
		"clients --interval 1h": {exitUsage, "at most 10s"},
	} {
		var stderr bytes.Buffer
		status := Run(t.Context(), Process{Args: strings.Fields(line + at), Stdout: io.Discard, Stderr: &stderr})
		if got := stderr.String(); status != want.status || !strings.Contains(got, want.text) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s exits with %d, saying %q", line, status, got)
		}
	}
}

func TestTenThousandPartitionsTakeAFewLines(t *testing.T) {
	problem := inspect.Problem{Severity: inspect.Warning, Text: "Directory /\x1b[2J has failed."}
	for range 100 {
		topic := inspect.TopicPartitions{Topic: "t", Partitions: []int32{0, 1, 2}}
		for i := range int32(97) {
			topic.Partitions = append(topic.Partitions, 4+2*i)
		}
		problem.Partitions = append(problem.Partitions, topic)
	}
	var short, long strings.Builder
	printProblem(&short, problem, false)
	printProblem(&long, problem, true)
	got := short.String()
	if strings.Count(got, "\n") > 12 || strings.Contains(got, "\x1b") ||
		!strings.Contains(got, "t: 0-2, 4, 6, 8, 10, 12, 14, 16, 18, 20 and 88 more") || !strings.Contains(got, "92 more topics") {
		t.Errorf("got\n%s", got)
	}
	if n := strings.Count(long.String(), " 196\n"); n != 100 {
		t.Errorf("--all ends %d topics with their last partition", n)
	}
}
