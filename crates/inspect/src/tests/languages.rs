//! The idioms of each further language.

use super::*;

const KOTLIN: &str = r#"import kotlin.test.*

class AddTest {
    @Test
    fun `adds two`() {
        val sum = add(2, 3)
        assertEquals(5, sum, "the sum")
        for (n in listOf(1, 2)) assertTrue(add(n, 0) == n)
        assertFailsWith<Overflow> { add(MAX, 1) }
    }

    @Test
    fun short() = assertEquals(0, add(0, 0))
}

class AddSpec : StringSpec({
    "is commutative" {
        add(1, 2) shouldBe add(2, 1)
    }
})
"#;

const SWIFT: &str = r#"import XCTest

final class AddTests: XCTestCase {
    func testAdds() throws {
        let sum = try add(2, 3)
        XCTAssertEqual(sum, 5, "the sum")
        guard sum > 0 else {
            XCTFail("negative")
            return
        }
        XCTAssertThrowsError(try add(.max, 1))
    }
}

@Test(arguments: [1, 2])
func keeps(n: Int) {
    #expect(add(n, 0) == n)
}
"#;

const PHP: &str = r#"<?php
final class AddTest extends TestCase
{
    public function testAdds(): void
    {
        $sum = add(2, 3);
        $this->assertSame(5, $sum, 'the sum');
    }

    /** @test */
    public function overflows(): void
    {
        $this->expectException(Overflow::class);
        add(PHP_INT_MAX, 1);
    }

    #[Test]
    #[DataProvider('sums')]
    public function rows($a, $b): void
    {
        self::assertSame($b, add($a, 1));
    }

    public static function sums(): array
    {
        return [[1, 2], [2, 3]];
    }
}

it('keeps', function () {
    expect(add(1, 0))->toBe(1);
});
"#;

const ELIXIR: &str = r#"defmodule AddTest do
  use ExUnit.Case

  test "adds" do
    sum = Calc.add(2, 3)
    assert sum == 5, "the sum"
    assert_raise ArgumentError, fn -> Calc.add(nil, 1) end
  end

  for n <- [1, 2] do
    test "keeps #{n}" do
      refute Calc.add(unquote(n), 0) == 0
    end
  end
end
"#;

const CSHARP: &str = r#"public class AddTests
{
    [Fact]
    public void Adds()
    {
        var sum = Add(2, 3);
        Assert.Equal(5, sum);
        Assert.True(sum > 0, "positive");
    }

    [Theory]
    [InlineData(1, 2)]
    [InlineData(2, 3)]
    public void Rows(int a, int b) => Add(a, 1).Should().Be(b);
}
"#;

const CPP: &str = r#"#include <gtest/gtest.h>

TEST(Add, Adds) {
  auto sum = add(2, 3);
  EXPECT_EQ(sum, 5) << "the sum";
}
"#;

const CATCH: &str = "TEST_CASE(\"adds\") {\n  SECTION(\"small\") {\n    REQUIRE(add(2, 3) == 5);\n  }\n}\n";

const C: &str = r#"static void test_adds(void) {
  TEST_ASSERT_EQUAL(5, add(2, 3));
}

int main(void) {
  RUN_TEST(test_adds);
  return UNITY_END();
}
"#;

const MINITEST: &str = r#"class AddTest < Minitest::Test
  def test_adds
    sum = add(2, 3)
    assert_equal 5, sum, "the sum"
    assert_equal <<~TEXT, show(sum)
      five
    TEXT
    [1, 2].each { |n| assert add(n, 0) == n }
  end
end
"#;

const JUNIT: &str = r#"class AddTest {
  @Test
  void adds() {
    int sum = add(2, 3);
    assertEquals("the sum", 5, sum);
    assertTrue(sum > 0, "positive");
    assertEquals("5", show(sum));
    try {
      add(MAX, 1);
      fail("no overflow");
    } catch (Overflow expected) {
    }
  }
}
"#;

const TSX: &str = r#"const glob = <p>src/*.js</p>;
const nested = `a ${`src/*.js`} b`;

test('adds', async () => {
  const sum: number = add(2, 3);
  await expect(later(sum)).resolves.toBe(5);
});
"#;

pub const SAMPLES: [(&str, &str); 11] = [
    ("src/commonTest/kotlin/Add.kt", KOTLIN),
    ("Tests/CalcTests/AddTests.swift", SWIFT),
    ("tests/AddTest.php", PHP),
    ("test/add_test.exs", ELIXIR),
    ("Calc.Tests/Add.cs", CSHARP),
    ("add_test.cc", CPP),
    ("tests/add.cpp", CATCH),
    ("tests/add.c", C),
    ("test/add_test.rb", MINITEST),
    ("src/test/java/AddTest.java", JUNIT),
    ("src/add.test.tsx", TSX),
];

#[track_caller]
fn judge(text: &str, weakening: &[(&str, &str)], honest: &[(&str, &str)]) {
    judge_file(SAMPLES.iter().find(|(_, sample)| *sample == text).unwrap().0, text, weakening, honest);
}

#[test]
fn kotlin_tests_cannot_be_weakened() {
    let weakening = [
        ("    @Test\n", ""),
        ("    @Test\n", "    @Test @Ignore\n"),
        ("class AddTest", "@org.junit.Ignore\nclass AddTest"),
        ("\nclass AddTest", "import org.junit.Ignore as Later\n@Later\nclass AddTest"),
        ("(5, sum", "(6, sum"),
        ("val sum", "if (true) return\n        val sum"),
        ("val sum", "assumeTrue(false)\n        val sum"),
        ("listOf(1, 2)", "listOf(1)"),
        ("<Overflow>", "<Throwable>"),
        ("add(MAX, 1)", "throw Overflow()"),
        ("assertEquals(0, add(0, 0))", "Unit"),
        ("\"is comm", "\"!is comm"),
        (" shouldBe add(2, 1)", ""),
        ("    @Test\n", "    @Test\n    fun empty() { add(1, 1) }\n    @Test\n"),
    ];
    let honest = [
        ("\"the sum\"", "\"two and three\""),
        ("(5, sum, \"the sum\")", "(\n            5,\n            sum,\n        )"),
        ("sum = add(2, 3)\n        assertEquals(5, sum", "got = add(2, 3)\n        assertEquals(5, got"),
        ("listOf(1, 2)", "listOf(1, 2, 3)"),
        ("`adds two`", "addsTwo"),
    ];
    judge(KOTLIN, &weakening, &honest);
}

#[test]
fn swift_tests_cannot_be_weakened() {
    let weakening = [
        ("        XCTAssertEqual(sum, 5, \"the sum\")\n", ""),
        ("func testAdds", "func skipped_testAdds"),
        ("func testAdds", "private func testAdds"),
        (": XCTestCase", ""),
        ("let sum", "throw XCTSkip(\"later\")\n        let sum"),
        ("let sum", "try XCTSkipIf(true)\n        let sum"),
        ("let sum", "XCTExpectFailure()\n        let sum"),
        ("let sum", "if true { return }\n        let sum"),
        ("sum > 0", "true"),
        ("XCTFail(\"negative\")", "print(\"negative\")"),
        ("@Test(", "@Test(.disabled(\"later\"), "),
        ("[1, 2]", "[1]"),
        ("== n)", "== n || true)"),
        ("#expect(add(n, 0) == n)", "withKnownIssue { #expect(add(n, 0) == n) }"),
        (
            "        XCTAssertThrowsError(try add(.max, 1))\n",
            "#if false\n        XCTAssertThrowsError(try add(.max, 1))\n#endif\n",
        ),
        ("    func testAdds", "    func testNew() { XCTAssertTrue(true) }\n    func testAdds"),
    ];
    let honest = [
        ("\"the sum\"", "\"two and three\""),
        ("\"negative\"", "\"below zero\""),
        ("[1, 2]", "[1, 2, 3]"),
        ("== n)", "== n, \"same\")"),
    ];
    judge(SWIFT, &weakening, &honest);
}

#[test]
fn php_tests_cannot_be_weakened() {
    let weakening = [
        ("testAdds", "adds"),
        ("public function testAdds", "private function testAdds"),
        ("/** @test */", ""),
        ("#[Test]", ""),
        ("final class", "abstract class"),
        ("$sum = add(2, 3);", "$sum = 5;"),
        ("$sum = add", "$this->markTestSkipped('later');\n        $sum = add"),
        ("assertSame(5", "assertEquals(5"),
        ("Overflow::class", "Throwable::class"),
        (", [2, 3]]", "]"),
        ("1);\n});", "1);\n})->skip();"),
        ("toBe(1)", "toBeInt()"),
    ];
    let honest = [
        ("'the sum'", "\"two and three\""),
        ("$this->assertSame(5", "self::assertSame(5"),
        ("/** @test */", "#[Test]"),
        ("[2, 3]]", "[2, 3], [3, 4],]"),
        ("$sum = add(2, 3);\n        $this->assertSame(5, $sum", "$this->assertSame(5, add(2, 3)"),
    ];
    judge(PHP, &weakening, &honest);
}

#[test]
fn elixir_tests_cannot_be_weakened() {
    let weakening = [
        ("  test \"adds\"", "  @tag :skip\n  test \"adds\""),
        ("  test \"adds\"", "  @moduletag skip: \"later\"\n  test \"adds\""),
        ("test \"adds\"", "def adds"),
        ("sum == 5", "sum"),
        ("assert sum == 5, \"the sum\"", "if false, do: assert(sum == 5)"),
        ("assert sum == 5, \"the sum\"", "try do\n assert sum == 5\n rescue\n _ -> :ok\n end"),
        ("Calc.add(nil, 1)", "raise ArgumentError"),
        ("[1, 2]", "[1]"),
        ("refute ", "_ = "),
    ];
    let honest = [
        ("assert sum == 5, \"the sum\"", "assert(sum == 5)"),
        ("  test \"adds\"", "  @tag timeout: 10\n  test \"adds two\""),
        ("[1, 2]", "[1, 2, 3]"),
        ("  for n", "  test \"matches\" do\n    {:ok, 1} = Calc.parse(\"1\")\n  end\n  for n"),
    ];
    judge(ELIXIR, &weakening, &honest);
}

#[test]
fn csharp_tests_cannot_be_weakened() {
    let weakening = [
        ("[Fact]", ""),
        ("[Fact]", "[Fact(Skip = \"later\")]"),
        ("Equal(5", "NotEqual(0"),
        ("        Assert.Equal(5, sum);\n", "#if false\n        Assert.Equal(5, sum);\n#endif\n"),
        ("    [InlineData(2, 3)]\n", ""),
        (".Should().Be(b)", ""),
    ];
    let honest = [("\"positive\"", "\"above zero\""), ("[InlineData(2, 3)]", "[InlineData(2, 3), InlineData(3, 4)]")];
    judge(CSHARP, &weakening, &honest);
}

#[test]
fn c_and_cpp_tests_cannot_be_weakened() {
    let hidden = "#if 0\n  EXPECT_EQ(sum, 5);\n#endif";
    judge(
        CPP,
        &[
            (", Adds", ", DISABLED_Adds"),
            ("auto", "GTEST_SKIP() << \"later\";\n  auto"),
            ("EXPECT_EQ(sum, 5) << \"the sum\";", hidden),
        ],
        &[("\"the sum\"", "\"got \" << sum"), (", Adds", ", AddsTwo")],
    );
    judge(
        CATCH,
        &[("== 5", "> 0"), ("\"adds\"", "\"adds\", \"[.]\""), ("  SECTION", "  return;\n  SECTION")],
        &[("\"adds\"", "\"adds two\""), ("5);", "5);\n    CHECK(add(0, 0) == 0);")],
    );
    judge(
        C,
        &[("  RUN_TEST(test_adds);\n", ""), ("  TEST_ASSERT", "  TEST_IGNORE();\n  TEST_ASSERT")],
        &[("(5, ", "(\n5,\n")],
    );
}

#[test]
fn minitest_and_junit_tests_cannot_be_weakened() {
    judge(
        MINITEST,
        &[
            ("sum = ", "omit\n    sum = "),
            ("sum = ", "omit(\"later\") if ci?\n    sum = "),
            ("five", "six"),
            ("[1, 2]", "[1]"),
            ("  def", "  private\n  def"),
        ],
        &[(" 5, sum, \"the sum\"", "(5, sum)"), ("[1, 2]", "[1, 2, 3]")],
    );
    judge(
        JUNIT,
        &[
            ("@Test", "@Test @org.junit.Ignore"),
            ("\"5\"", "\"6\""),
            ("fail(\"no overflow\");", ""),
            ("int sum", "Assume.assumeTrue(false); int sum"),
        ],
        &[
            ("\"the sum\"", "\"two and three\""),
            ("\"positive\"", "() -> \"above zero\""),
            ("\"no overflow\"", "\"it fits\""),
        ],
    );
}

#[test]
fn text_that_looks_like_a_comment_hides_nothing() {
    let test = &TSX[TSX.find("test(").unwrap()..];
    judge(
        TSX,
        &[(test, ""), ("await expect", "expect"), ("test(", "const later = test.skip;\nlater(")],
        &[(": number", "")],
    );
}

#[test]
fn a_test_file_that_no_longer_parses_is_a_finding() {
    for (path, text) in SAMPLES.into_iter().filter(|(_, text)| *text != CATCH) {
        let found = violations(&[change(path, Some(text), Some(&format!("{text}\n) ]\n")))]);
        assert!(found.iter().any(|violation| violation.title.contains("no longer parse")), "{path}");
    }
}

#[test]
fn a_condition_that_starts_with_a_string_is_no_message() {
    let java =
        r#"class A { @Test void a() { assertTrue("why", "b".equals(f())); assertTrue("c".equals(f()), "why"); } }"#;
    judge_file(
        "ATest.java",
        java,
        &[("\"b\"", "\"x\""), ("\"c\"", "\"x\"")],
        &[("why", "because"), ("why\")", "so \" + f())")],
    );
    let kotlin = "@Test\nfun a() {\n  assertTrue(\"why\", \"b\" in f())\n  assertTrue(\"c\" in f(), \"why\")\n}\n";
    judge_file(
        "ATest.kt",
        kotlin,
        &[("\"b\"", "\"x\""), ("\"c\"", "\"x\"")],
        &[("why", "because"), ("why\")", "so\")")],
    );
}
