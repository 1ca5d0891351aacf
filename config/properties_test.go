package config

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

const plainFile = `node.id=2
broker.rack=Zürich 1
log.dirs=/a,/b
delete.topic.enable=false
log.retention.hours=1
ssl.key.password=x
`

// expectAsPlain compares all that a file gives with what plainFile does.
func expectAsPlain(t *testing.T, content string) {
	t.Helper()
	if content == plainFile {
		t.Fatal("the file is not in another form")
	}
	got, want := mustLoad(t, Sources{File: writeFile(t, content)}), mustLoad(t, Sources{File: writeFile(t, plainFile)})
	expect(t, "rack", got.String("broker.rack"), "Zürich 1")
	expect(t, "directories", got.LogDirs(), []string{"/a", "/b"})
	expect(t, "deletion", got.Bool("delete.topic.enable"), false)
	expect(t, "settings", got.Effective(), want.Effective())
	expect(t, "warnings", got.Warnings(), want.Warnings())
}

func rewritten(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(plainFile) }

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFileWithCRLF(t *testing.T) {
	expectAsPlain(t, rewritten("\n", "\r\n", ",", ",\\\r\n"))
	expectAsPlain(t, rewritten("\n", "\r"))
}

func TestFileWithAByteOrderMark(t *testing.T) {
	expectAsPlain(t, "\ufeff"+plainFile)
	expectAsPlain(t, "\ufeff# comment\n"+plainFile)
}

func TestFileInLatin1(t *testing.T) { expectAsPlain(t, rewritten("ü", "\xfc")) }

func TestFileInUTF16(t *testing.T) {
	expectAsPlain(t, inUTF16(binary.LittleEndian, "\ufeff"+rewritten("\n", "\r\n")))
	expectAsPlain(t, inUTF16(binary.BigEndian, "\ufeff"+plainFile))

	_, err := Load(Sources{File: writeFile(t, inUTF16(binary.LittleEndian, plainFile))})
	if err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
		t.Errorf("without a byte-order mark: got %v", err)
	}
}

func TestFileWithColonsForEquals(t *testing.T) {
	expectAsPlain(t, rewritten("=", ":"))
	expectAsPlain(t, rewritten("=", " : "))
}

func TestFileWithSpacesForEquals(t *testing.T) {
	expectAsPlain(t, rewritten("=", " "))
	expectAsPlain(t, rewritten("=", "\t "))
	expectAsPlain(t, rewritten("=", "  =\t"))
}

func TestFileWithContinuedLines(t *testing.T) {
	expectAsPlain(t, rewritten(",", ",\\\n    "))
	expectAsPlain(t, rewritten("=", "=\\\n\t"))
	expectAsPlain(t, rewritten("=", " = \\\n  "))
	expectAsPlain(t, rewritten("fal", "fal\\\n  ", "=x\n", "=x\\"))
	expectAsPlain(t, "# a comment does not continue \\\n"+plainFile)
}

func TestFileWithEscapes(t *testing.T) {
	expectAsPlain(t, rewritten("ü", `\u00FC`, " ", `\ `, "/", `\/`, "node.id", `node\u002eid`))
	c := mustLoad(t, Sources{File: writeFile(t, `listeners=PLAINTEXT\://a\:1`+"\n"+`broker.rack=a\\b\=\#\uD83D\uDE00\\uD83D`)})
	expect(t, "listener", c.Listeners()[0].BindAddress, "a:1")
	expect(t, "rack", c.String("broker.rack"), `a\b=#😀\uD83D`)
}

func TestFileWithTrailingBlanks(t *testing.T) {
	expectAsPlain(t, rewritten("\n", " \t\n  "))
	expectAsPlain(t, rewritten("\n", "\u00a0\n"))
	expectAsPlain(t, rewritten(",", ",\\ \n"))
	expectAsPlain(t, rewritten("=", "=\\\t\r\n  "))
}

func TestFileWithSpacesInLists(t *testing.T) { expectAsPlain(t, rewritten(",/b", " , /b, ")) }

func TestFileWithBooleansInAnyCase(t *testing.T) {
	expectAsPlain(t, rewritten("false", "FALSE"))
	expectAsPlain(t, rewritten("false", "False"))
}

func TestFileWithDollarBraceInAPassword(t *testing.T) {
	for _, value := range []string{"${", "a${b", "${ssl.key.password}", "${node.id}", "${HOME}"} {
		expectAsPlain(t, rewritten("=x", "="+value))
		expect(t, value, mustLoad(t, Sources{File: writeFile(t, "node.id=1\nbroker.rack="+value)}).String("broker.rack"), value)
	}
}

func TestFileWithCommentsAndRepeatedKeys(t *testing.T) {
	expectAsPlain(t, "! comment\n\n  # node.id=3\nnode.id=9\n"+strings.TrimSpace(plainFile))
}

func TestACommentAfterAValueIsKeptAsInKafkaButPointedOut(t *testing.T) {
	c := mustLoad(t, Sources{File: writeFile(t, "log.dirs=/a # fast")})
	expect(t, "directories", c.LogDirs(), []string{"/a # fast"})
	expect(t, "warnings", c.Warnings(), []string{"log.dirs: has a # that counts as part of the value; a comment needs a line of its own"})
}
