package document

import (
	"strings"
	"testing"
)

func TestParseXML(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff<?xml version='1.0' encoding='latin1'?>\r\n<a>é<![CDATA[<]]><!-- no --><b>&amp;</b></a>\r\n": "é<&",
		`<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>`:                                                          "invalid character entity",
		"<a></b>": "closes no element", "<a>": "closed", "<a/><a/>": "one outermost", "x<a/>": "outside",
		strings.Repeat("<a>", maxXMLDepth+1): "levels deep",
	} {
		root, err := parseXML(text)
		if err == nil && (&xmlCursor{root, -1}).Value() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave the error %v, want %q", text, err, want)
		}
	}
}

func FuzzParseXML(f *testing.F) {
	f.Add(`<a k="1">x<!--c--><p:b>y</p:b></a>`)
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parseXML(text)
		if err != nil {
			return
		}
		var texts strings.Builder
		for nodes := mustCompile("//text()", "").Select(&xmlCursor{root, -1}); nodes.MoveNext(); {
			texts.WriteString(nodes.Current().Value())
		}
		if texts.Len() != root.to {
			t.Errorf("the text nodes hold %q, and the document %q", texts.String(), root.text)
		}
	})
}
