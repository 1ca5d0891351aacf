package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inImage describes a container named box, with NAME=value words and files by path.
func inImage(t *testing.T, words string, files map[string]string) Sources {
	t.Helper()
	root := t.TempDir()
	for path, content := range files {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Sources{Environ: strings.Fields(containerVariable + "=true " + words), Hostname: "box", Root: root}
}

func TestOneVariableKeepsTheImagesOtherDefaults(t *testing.T) {
	const alone = `, CONTROLLER* localhost:9093 as localhost:9093; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 localhost:9093}]`
	for words, want := range map[string]string{
		"":                                   "PLAINTEXT :9092 as localhost:9092" + alone,
		"KAFKA_NUM_PARTITIONS=3":             "PLAINTEXT :9092 as localhost:9092" + alone,
		"KAFKA_LISTENERS=PLAINTEXT://:19092": "PLAINTEXT :19092 as box:19092" + alone,
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:29092":                "PLAINTEXT :29092 as localhost:29092" + alone,
		"KAFKA_CONTROLLER_QUORUM_VOTERS=1@box:7,2@b:7":                          `PLAINTEXT :9092 as box:9092, CONTROLLER* :7 as box:7; via "PLAINTEXT" and "CONTROLLER"; seeds [{1 box:7} {2 b:7}]`,
		"KAFKA_PROCESS_ROLES=controller KAFKA_CONTROLLER_QUORUM_VOTERS=1@box:7": `CONTROLLER* :7 as box:7; via "" and "CONTROLLER"; seeds [{1 box:7}]`,
	} {
		c := mustLoad(t, inImage(t, words, nil))
		expect(t, words, network(c), want)
		expect(t, words, []string{c.MetadataDir(), c.String(keyHTTPAddress)}, []string{volumeDir, ":9404"})
		expect(t, words, c.Warnings(), nil)
	}
}

func TestAMountedFileLiesBetweenTheImageAndTheVariables(t *testing.T) {
	for _, path := range []string{"/mnt/shared/config/server.properties", "/bitnami/kafka/config/server.properties"} {
		src := inImage(t, "KAFKA_NODE_ID=3", map[string]string{path: "node.id=2\nlog.dir=/mine"})
		c := mustLoad(t, src)
		expect(t, path, []string{c.File(), c.String(keyNodeID), c.MetadataDir(), c.String(keyHTTPAddress)}, []string{src.Root + path, "3", "/mine", ":9404"})

		expect(t, "outside the image", mustLoad(t, Sources{Root: src.Root}).File(), "")
		src.File = writeFile(t, "")
		expect(t, "with a file that is named", mustLoad(t, src).MetadataDir(), volumeDir)
	}
}

func TestDataGoesWhereTheVolumeIs(t *testing.T) {
	const mounts = "/proc/self/mountinfo"
	at := func(path string) string {
		return "1 0 0:1 / / rw - overlay overlay rw\n2 1 8:1 /volumes/a " + path + " rw - ext4 /dev/sda1 rw\n"
	}
	for name, tc := range map[string]struct {
		files map[string]string
		want  string
	}{
		"the usual volume":      {map[string]string{mounts: at(volumeDir)}, volumeDir},
		"Bitnami's":             {map[string]string{mounts: at("/bitnami/kafka")}, bitnamiVolumeDir},
		"its parent":            {map[string]string{mounts: at("/bitnami")}, bitnamiVolumeDir},
		"only its settings":     {map[string]string{mounts: at("/bitnami/kafka/config")}, volumeDir},
		"data that is there":    {map[string]string{bitnamiVolumeDir + "/meta.properties": ""}, bitnamiVolumeDir},
		"data, and a new mount": {map[string]string{mounts: at("/bitnami"), volumeDir + "/meta.properties": ""}, volumeDir},
	} {
		expect(t, name, mustLoad(t, inImage(t, "KAFKA_CFG_NODE_ID=0", tc.files)).LogDirs(), []string{tc.want})
	}
}

func TestLoopbackWhereOthersMustConnectGetsAWarning(t *testing.T) {
	for words, says := range map[string]string{
		"KAFKA_LISTENERS=PLAINTEXT://localhost:9092":                                                       "write PLAINTEXT://:9092",
		"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:9092 KAFKA_CONTROLLER_QUORUM_VOTERS=1@a:7,2@b:7": "reach PLAINTEXT at localhost:9092",
	} {
		if warnings := mustLoad(t, inImage(t, words, nil)).Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], says) {
			t.Errorf("%s: got %q", words, warnings)
		}
	}
}
