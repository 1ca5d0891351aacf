// Package page tests the status page: here its routes, on whole clusters and
// fake time, and below browser/ what Chromium makes of them.
package page

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/internal/inspect"
	"highwater/internal/traffic"
	"highwater/test/cluster"
)

const (
	withHTTP      = "highwater.http.address=:9404"
	maxReplyBytes = 32 << 10
)

func get(t *testing.T, c *cluster.Cluster, method string, node int32, path string, status int) (http.Header, []byte) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
	}}
	request, _ := http.NewRequest(method, "http://"+cluster.Host(node)+":9404"+path, nil)
	reply, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status || len(body) > maxReplyBytes {
		t.Fatalf("%s %s: %d with %d bytes (%v), want %d: %.500s", method, path, reply.StatusCode, len(body), err, status, body)
	}
	return reply.Header, body
}

func view[View any](t *testing.T, c *cluster.Cluster, node int32, path string) View {
	t.Helper()
	_, body := get(t, c, http.MethodGet, node, "/page/data/"+path, http.StatusOK)
	var reply struct{ View View }
	if err := json.Unmarshal(body, &reply); err != nil {
		t.Fatal(err)
	}
	return reply.View
}

type list[T any] struct {
	Rows        []T
	Total, Page int
}

type overview struct {
	Problems   list[inspect.Problem]
	Nodes      []inspect.Node
	Quorum     inspect.Quorum
	Partitions int
	Topics     list[inspect.Topic]
	Throughput struct{ History []traffic.Flow }
	Groups     list[struct {
		Name string
		Lag  int
	}]
}

func TestOnlyEmbeddedFilesAreServedAndBadRequestsAreExplained(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, withHTTP), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", []int32{1})
		for path, kind := range map[string]string{"/": "text/html", "/page/main.js": "javascript", "/page/style.css": "text/css"} {
			header, _ := get(t, c, http.MethodGet, 1, path, http.StatusOK)
			policy := header.Get("Content-Security-Policy")
			if !strings.Contains(header.Get("Content-Type"), kind) || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the headers %v", path, header)
			}
			get(t, c, http.MethodPost, 1, path, http.StatusMethodNotAllowed)
		}
		get(t, c, http.MethodGet, 1, "/page/page.go", http.StatusNotFound)
		for _, bad := range []struct {
			path   string
			status int
			text   string
		}{
			{"topic?topic=nope", http.StatusNotFound, "no topic"},
			{"partition?topic=t&partition=1", http.StatusNotFound, "partitions 0 to 0"},
			{"partition?topic=t&partition=x", http.StatusNotFound, "partitions 0 to 0"},
			{"group?group=nope", http.StatusNotFound, "no group"},
			{"overview?topics_page=0", http.StatusBadRequest, "a number from 1"},
		} {
			if _, body := get(t, c, http.MethodGet, 1, "/page/data/"+bad.path, bad.status); !strings.Contains(string(body), bad.text) {
				t.Errorf("%s: got %s, want %q", bad.path, body, bad.text)
			}
		}
	})
}

func TestEveryNodeShowsTheWholeClustersTrafficAndLag(t *testing.T) {
	shape := cluster.Separate(withHTTP)
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("a", []int32{1, 2}).Write("1", "2", "3", "4")
		c.CreateTopic("b", []int32{2, 3}).Write("1", "2", "3")
		const name = `<b id="x">&`
		var offsets kadm.Offsets
		offsets.AddOffset("a", 0, 1, -1)
		offsets.AddOffset("b", 0, 1, -1)
		if err := kadm.NewClient(c.Client()).CommitAllOffsets(t.Context(), name, offsets); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute) // Nobody looks, yet the traffic is remembered.

		for _, node := range []int32{shape.Controllers[0], 3} {
			o := view[overview](t, c, node, "overview")
			var records float64
			for _, rate := range o.Throughput.History {
				records += rate.RecordsIn * traffic.Step.Seconds()
			}
			if records < 6.9 || o.Problems.Total > 0 || len(o.Nodes) != len(c.Nodes()) || fmt.Sprint(o.Groups.Rows) != "[{"+name+" 5}]" {
				t.Errorf("node %d shows %.1f records, and %+v", node, records, o)
			}
			g := view[struct {
				Positions list[struct{ Committed, End, Lag int }]
			}](t, c, node, "group?group="+url.QueryEscape(name))
			if got := fmt.Sprint(g.Positions.Rows); got != "[{1 4 3} {1 3 2}]" {
				t.Errorf("node %d shows the positions %s", node, got)
			}
		}
	})
}

func TestThePageWorksWithoutAQuorumAndWithoutBrokers(t *testing.T) {
	shape := cluster.Separate(withHTTP)
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", []int32{1, 2, 3}).Write("a")
		survivor := shape.Controllers[0]
		wantAlarm := func(node int32) {
			t.Helper()
			time.Sleep(20 * time.Second)
			o := view[overview](t, c, node, "overview")
			if o.Quorum.Leader != inspect.Unknown || o.Problems.Total == 0 || o.Problems.Rows[0].Severity != inspect.Critical ||
				o.Topics.Total != 1 || len(o.Nodes) != len(c.Nodes()) {
				t.Errorf("node %d shows %+v", node, o)
			}
		}
		for _, id := range shape.Controllers[1:] {
			c.Node(id).Kill()
		}
		wantAlarm(1)
		wantAlarm(survivor)
		if e := view[inspect.Explanation](t, c, survivor, "partition?topic=t&partition=0"); e.HighWatermark != 1 {
			t.Errorf("got %+v", e)
		}
		for _, id := range shape.Brokers {
			c.Node(id).Kill()
		}
		wantAlarm(survivor)
	})
}

func TestRepliesStaySmallWithTenThousandPartitions(t *testing.T) {
	cluster.Run(t, cluster.Separate(withHTTP), func(t *testing.T, c *cluster.Cluster) {
		admin := kadm.NewClient(c.Client())
		var small []string
		for i := range 250 {
			small = append(small, fmt.Sprintf("small-%03d", i))
		}
		for partitions, names := range map[int32][]string{20: small, 5000: {"wide"}} {
			if created, err := admin.CreateTopics(t.Context(), partitions, 1, nil, names...); err != nil || created.Error() != nil {
				t.Fatal(err, created.Error())
			}
		}
		c.Node(3).Pause()
		c.AwaitFenced(3)

		o := view[overview](t, c, 1, "overview?topics=SMALL-1&topics_page=99")
		if o.Partitions != 10_000 || o.Problems.Total == 0 || o.Topics.Total != 100 || o.Topics.Page != 5 || o.Topics.Rows[19].Name != "small-199" {
			t.Errorf("got %+v", o)
		}
		type topic struct{ Partitions list[inspect.Explanation] }
		for page, want := range map[int]inspect.Condition{1: inspect.Offline, 250: inspect.Healthy} {
			got := view[topic](t, c, 1, fmt.Sprint("topic?topic=wide&partitions_page=", page)).Partitions
			if got.Total != 5000 || len(got.Rows) != 20 || got.Rows[0].Condition != want {
				t.Errorf("page %d should be %s, and is %+v", page, want, got)
			}
		}
		if _, err := admin.DeleteTopics(t.Context(), append(small, "wide")...); err != nil {
			t.Fatal(err)
		}
	})
}
