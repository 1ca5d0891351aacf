//go:build packaging

package image

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

const noGroupDelay = "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0"

func forBothImages(t *testing.T, test func(t *testing.T, tag string)) {
	for _, tag := range []string{"broker", "compat"} {
		t.Run(tag, func(t *testing.T) { test(t, tag) })
	}
}

func TestTheDefaultTargetIsSmallAndHasNoShell(t *testing.T) {
	c := create(t, "broker")
	var size int64
	check(t, filepath.Walk(c.root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
			if info.Mode()&0o111 != 0 && path != c.root+"/usr/local/bin/broker" {
				t.Errorf("the image has the program %s", path)
			}
		}
		return err
	}))
	t.Logf("the image holds %.1f MB", float64(size)/1e6)
	if size < 1e6 || size >= 40e6 {
		t.Errorf("the image holds %d bytes, want a broker in under 40 MB", size)
	}
}

func TestServesWithNoSettingsAndKeepsItsVolume(t *testing.T) {
	forBothImages(t, func(t *testing.T, tag string) {
		const data = "/var/lib/kafka/data"
		c := create(t, tag)
		_, hasVolume := c.config.Volumes[data]
		_, hasKafka := c.config.ExposedPorts["9092/tcp"]
		_, hasHTTP := c.config.ExposedPorts["9404/tcp"]
		if !hasVolume || !hasKafka || !hasHTTP {
			t.Fatalf("the image declares %v and %v", c.config.Volumes, c.config.ExposedPorts)
		}
		if printed, err := try(c.healthCheck()); err == nil {
			t.Fatalf("healthy before the start: %s", printed)
		}
		volume := c.newVolume(data)
		c.start()
		c.awaitHealthy()
		c.wantUser("1000")
		passRecords(t, outside+":9092")
		reply, err := http.Get("http://" + outside + ":9404/healthz")
		check(t, err)
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			t.Fatalf("/healthz answers %s", reply.Status)
		}
		c.stop()

		c = create(t, tag, noGroupDelay)
		c.mount(volume, data)
		c.start()
		c.awaitHealthy()
		wantRecords(t, outside+":9092")
		c.stop()
	})
}

func TestTakesTheVolumesAndFilesOfKafkasImagesUnderAnyUID(t *testing.T) {
	const settings = "listeners=MOUNTED://:29092\nadvertised.listeners=MOUNTED://localhost:29092\nlistener.security.protocol.map=MOUNTED:PLAINTEXT\n"
	for _, style := range []struct {
		name, uid, volume, stored, file, variable string
	}{
		{"apache", "1000", "/tmp/kraft-combined-logs", "", "/mnt/shared/config/server.properties", "KAFKA_LOG_DIRS=/tmp/kraft-combined-logs"},
		{"bitnami", "1001", "/bitnami/kafka", "data", "/bitnami/kafka/config/server.properties", "KAFKA_CFG_NODE_ID=0"},
		{"openshift", "1000680000", "/var/lib/kafka/data", "", "/mnt/shared/config/server.properties", "KAFKA_PORT=tcp://127.0.0.1:9092"},
	} {
		t.Run(style.name, func(t *testing.T) {
			forBothImages(t, func(t *testing.T, tag string) {
				c := create(t, tag, noGroupDelay, style.variable)
				c.options = append(c.options, "--user", style.uid+":0")
				volume := c.newVolume(style.volume)
				c.mountFile(style.file, settings)
				c.start()
				c.awaitHealthy()
				c.wantUser(style.uid)
				passRecords(t, outside+":29092")
				c.stop()
				_, err := os.Stat(filepath.Join(volume, style.stored, "greetings-0"))
				check(t, err)
			})
		})
	}
}

func TestAnUnwritableVolumeIsNamedWithTheUID(t *testing.T) {
	c := create(t, "compat")
	check(t, os.Chmod(c.newVolume("/var/lib/kafka/data"), 0o555))
	c.wantFailure("timeout 30 /etc/kafka/docker/run", `/var/lib/kafka/data.*\b1000\b|\b1000\b.*/var/lib/kafka/data`)
}
