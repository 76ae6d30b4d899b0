package document

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/antchfx/xpath"
)

// maxXMLDepth bounds elements within each other.
const maxXMLDepth = 1000

// xmlNode is a node of a document. As in Spark, a prefix is part of a name, and stands for no namespace.
type xmlNode struct {
	kind       xpath.NodeType
	name       xml.Name
	attributes []xml.Attr
	from, to   int // of its text, in all the text of the document
	text       *strings.Builder

	parent   *xmlNode
	place    int // among its parent's children
	children []*xmlNode
}

func (n *xmlNode) add(kind xpath.NodeType) *xmlNode {
	child := &xmlNode{kind: kind, text: n.text, from: n.text.Len(), parent: n, place: len(n.children)}
	n.children = append(n.children, child)
	return child
}

// parseXML expands no entity but XML's own, and so reads nothing outside the text.
func parseXML(text string) (*xmlNode, error) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil } // whatever it once was, it is a string now
	root := &xmlNode{kind: xpath.RootNode, text: &strings.Builder{}}
	at, depth, tops := root, 0, 0
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && at == root && tops == 1 {
			root.to = root.text.Len()
			return root, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("it needs one outermost element, which is closed")
		} else if err != nil {
			return nil, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			if at == root {
				tops++
			}
			at = at.add(xpath.ElementNode)
			if at.name, at.attributes, depth = t.Name, t.Attr, depth+1; depth > maxXMLDepth {
				return nil, fmt.Errorf("it has elements more than %d levels deep", maxXMLDepth)
			}
		case xml.EndElement:
			if at == root || t.Name != at.name {
				return nil, fmt.Errorf("</%s> closes no element", t.Name.Local)
			}
			at.to, at, depth = root.text.Len(), at.parent, depth-1
		case xml.CharData:
			if at != root {
				at.addText(t)
			} else if strings.TrimSpace(string(t)) != "" {
				return nil, errors.New("it has text outside its element")
			}
		case xml.Comment:
			comment := at.add(xpath.CommentNode)
			comment.text, comment.from, comment.to = &strings.Builder{}, 0, len(t)
			comment.text.Write(t)
		}
	}
}

// addText joins text that follows text, as a CDATA section may.
func (n *xmlNode) addText(text []byte) {
	if len(n.children) == 0 || n.children[len(n.children)-1].kind != xpath.TextNode {
		n.add(xpath.TextNode)
	}
	n.text.Write(text)
	n.children[len(n.children)-1].to = n.text.Len()
}

// xmlCursor implements xpath.NodeNavigator.
type xmlCursor struct {
	node      *xmlNode
	attribute int // -1 at the node itself
}

func (c *xmlCursor) NodeType() xpath.NodeType {
	if c.attribute >= 0 {
		return xpath.AttributeNode
	}
	return c.node.kind
}

func (c *xmlCursor) name() xml.Name {
	if c.attribute >= 0 {
		return c.node.attributes[c.attribute].Name
	}
	return c.node.name
}

func (c *xmlCursor) Value() string {
	if c.attribute >= 0 {
		return c.node.attributes[c.attribute].Value
	}
	return c.node.text.String()[c.node.from:c.node.to]
}

func (c *xmlCursor) LocalName() string         { return c.name().Local }
func (c *xmlCursor) Prefix() string            { return c.name().Space }
func (c *xmlCursor) Copy() xpath.NodeNavigator { return new(*c) }
func (c *xmlCursor) MoveToChild() bool         { return c.moveAmong(c.node, 0) }
func (c *xmlCursor) MoveToFirst() bool         { return c.node.place > 0 && c.moveAmong(c.node.parent, 0) }
func (c *xmlCursor) MoveToNext() bool          { return c.moveAmong(c.node.parent, c.node.place+1) }
func (c *xmlCursor) MoveToPrevious() bool      { return c.moveAmong(c.node.parent, c.node.place-1) }

func (c *xmlCursor) moveAmong(parent *xmlNode, place int) bool {
	if c.attribute >= 0 || parent == nil || place < 0 || place >= len(parent.children) {
		return false
	}
	c.node = parent.children[place]
	return true
}

func (c *xmlCursor) MoveToRoot() {
	for c.MoveToParent() {
	}
}

func (c *xmlCursor) MoveToParent() bool {
	switch {
	case c.attribute >= 0:
		c.attribute = -1
	case c.node.parent == nil:
		return false
	default:
		c.node = c.node.parent
	}
	return true
}

func (c *xmlCursor) MoveToNextAttribute() bool {
	if c.attribute+1 >= len(c.node.attributes) {
		return false
	}
	c.attribute++
	return true
}

func (c *xmlCursor) MoveTo(other xpath.NodeNavigator) bool {
	*c = *other.(*xmlCursor)
	return true
}
