//! A Java agent that stops a JVM when it loads its first class of Hadoop's.
//!
//! It catches a real client however that was started, before the client has read its settings.
//! Other Java programs are left alone. The agent's one class is assembled here, so that building
//! streamrun needs no JDK. In Java it would read:
//!
//! ```java
//! public class StreamrunGuard implements ClassFileTransformer {
//!     public static void premain(String options, Instrumentation jvm) {
//!         jvm.addTransformer(new StreamrunGuard());
//!     }
//!     public byte[] transform(ClassLoader l, String name, Class c, ProtectionDomain d, byte[] b) {
//!         if (String.valueOf(name).startsWith(PACKAGE)) {
//!             System.err.println(MESSAGE);
//!             Runtime.getRuntime().halt(1);
//!         }
//!         return null;
//!     }
//! }
//! ```

use std::io::{Cursor, Write};

use anyhow::Result;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Every JVM reads the first of these. Hadoop's launchers also read the other two, which still
/// holds if a script sets the first for its own purposes.
pub const VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "HADOOP_OPTS", "HADOOP_CLIENT_OPTS"];

const CLASS: &str = "StreamrunGuard";
const PACKAGE: &str = "org/apache/hadoop/";
const MESSAGE: &str = "ERROR streamrun: a real Hadoop client was started under streamrun exec, and \
    was stopped before it could reach a cluster\nhint: call hadoop, hdfs, mapred or yarn by name, \
    or as $HADOOP_HOME/bin/hadoop; run a step that needs the real one outside streamrun exec";

// The numbers below are from chapters 4 and 6 of the Java Virtual Machine Specification.
/// The magic number and version 49, which is the last version that needs no stack maps.
const HEADER: [u8; 8] = [0xCA, 0xFE, 0xBA, 0xBE, 0, 0, 0, 49];
const PUBLIC: u16 = 0x01;
const STATIC: u16 = 0x08;

const UTF8: u8 = 1;
const CLASS_NAME: u8 = 7;
const STRING: u8 = 8;
const FIELD: u8 = 9;
const METHOD: u8 = 10;
const INTERFACE_METHOD: u8 = 11;
const NAME_AND_TYPE: u8 = 12;

const ACONST_NULL: u8 = 0x01;
const ICONST_1: u8 = 0x04;
const LDC_W: u8 = 0x13;
const ALOAD_0: u8 = 0x2A;
const ALOAD_1: u8 = 0x2B;
const ALOAD_2: u8 = 0x2C;
const DUP: u8 = 0x59;
const IFEQ: u8 = 0x99;
const ARETURN: u8 = 0xB0;
const RETURN: u8 = 0xB1;
const GETSTATIC: u8 = 0xB2;
const INVOKEVIRTUAL: u8 = 0xB6;
const INVOKESPECIAL: u8 = 0xB7;
const INVOKESTATIC: u8 = 0xB8;
const INVOKEINTERFACE: u8 = 0xB9;
const NEW: u8 = 0xBB;

pub fn jar() -> Result<Vec<u8>> {
    let manifest = format!("Manifest-Version: 1.0\nPremain-Class: {CLASS}\n").into_bytes();
    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in
        [("META-INF/MANIFEST.MF".to_owned(), manifest), (format!("{CLASS}.class"), class())]
    {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        jar.start_file(name, stored)?;
        jar.write_all(&contents)?;
    }
    Ok(jar.finish()?.into_inner())
}

fn class() -> Vec<u8> {
    let pool = &mut ConstantPool::default();
    let [this, parent, interface] =
        [CLASS, "java/lang/Object", "java/lang/instrument/ClassFileTransformer"]
            .map(|name| pool.named(CLASS_NAME, name));
    let methods = [constructor(pool), premain(pool), transform(pool)].concat();
    // It has one interface, no fields and three methods, and after those no attributes.
    let outline = numbers(&[PUBLIC, this, parent, 1, interface, 0, 3]);
    [&HEADER[..], &numbers(&[pool.count + 1]), &pool.bytes, &outline, &methods, &[0, 0]].concat()
}

fn constructor(pool: &mut ConstantPool) -> Vec<u8> {
    let parent = pool.access(INVOKESPECIAL, "java/lang/Object", "<init>", "()V");
    pool.method(PUBLIC, "<init>", "()V", &[vec![ALOAD_0], parent, vec![RETURN]])
}

fn premain(pool: &mut ConstantPool) -> Vec<u8> {
    let jvm = "java/lang/instrument/Instrumentation";
    let takes_transformer = "(Ljava/lang/instrument/ClassFileTransformer;)V";
    let code = [
        vec![ALOAD_1],
        tagged(NEW, &[pool.named(CLASS_NAME, CLASS)]),
        vec![DUP],
        pool.access(INVOKESPECIAL, CLASS, "<init>", "()V"),
        pool.access(INVOKEINTERFACE, jvm, "addTransformer", takes_transformer),
        // An interface call ends in its number of arguments, with the receiver, and a zero.
        vec![2, 0, RETURN],
    ];
    pool.method(PUBLIC | STATIC, "premain", &format!("(Ljava/lang/String;L{jvm};)V"), &code)
}

fn transform(pool: &mut ConstantPool) -> Vec<u8> {
    let (string, runtime) = ("java/lang/String", "java/lang/Runtime");
    let stop = [
        pool.access(GETSTATIC, "java/lang/System", "err", "Ljava/io/PrintStream;"),
        tagged(LDC_W, &[pool.named(STRING, MESSAGE)]),
        pool.access(INVOKEVIRTUAL, "java/io/PrintStream", "println", "(Ljava/lang/String;)V"),
        pool.access(INVOKESTATIC, runtime, "getRuntime", "()Ljava/lang/Runtime;"),
        vec![ICONST_1],
        pool.access(INVOKEVIRTUAL, runtime, "halt", "(I)V"),
    ]
    .concat();
    let code = [
        vec![ALOAD_2],
        pool.access(INVOKESTATIC, string, "valueOf", "(Ljava/lang/Object;)Ljava/lang/String;"),
        tagged(LDC_W, &[pool.named(STRING, PACKAGE)]),
        pool.access(INVOKEVIRTUAL, string, "startsWith", "(Ljava/lang/String;)Z"),
        // A jump is counted from the start of its own three bytes.
        tagged(IFEQ, &[3 + stop.len() as u16]),
        stop,
        vec![ACONST_NULL, ARETURN],
    ];
    let descriptor = "(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;\
                      Ljava/security/ProtectionDomain;[B)[B";
    pool.method(PUBLIC, "transform", descriptor, &code)
}

/// The names and strings of a class, which its code refers to by numbers that start at 1.
#[derive(Default)]
struct ConstantPool {
    bytes: Vec<u8>,
    count: u16,
}

impl ConstantPool {
    fn add(&mut self, tag: u8, fields: &[u16]) -> u16 {
        self.bytes.extend(tagged(tag, fields));
        self.count += 1;
        self.count
    }

    fn text(&mut self, text: &str) -> u16 {
        let index = self.add(UTF8, &[text.len() as u16]);
        self.bytes.extend(text.as_bytes());
        index
    }

    fn named(&mut self, tag: u8, name: &str) -> u16 {
        let name = self.text(name);
        self.add(tag, &[name])
    }

    /// An instruction that reads a field or calls a method.
    fn access(&mut self, opcode: u8, class: &str, name: &str, descriptor: &str) -> Vec<u8> {
        let tag = match opcode {
            GETSTATIC => FIELD,
            INVOKEINTERFACE => INTERFACE_METHOD,
            _ => METHOD,
        };
        let signature = [self.text(name), self.text(descriptor)];
        let member = [self.named(CLASS_NAME, class), self.add(NAME_AND_TYPE, &signature)];
        tagged(opcode, &[self.add(tag, &member)])
    }

    /// A method whose one attribute is its code, with no exception handlers.
    fn method(&mut self, flags: u16, name: &str, descriptor: &str, code: &[Vec<u8>]) -> Vec<u8> {
        let (most_stack, most_locals) = (3, 6);
        let with_length = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
        let body = [numbers(&[most_stack, most_locals]), with_length(&code.concat()), vec![0; 4]];
        let head = [flags, self.text(name), self.text(descriptor), 1, self.text("Code")];
        [numbers(&head), with_length(&body.concat())].concat()
    }
}

fn numbers(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn tagged(tag: u8, values: &[u16]) -> Vec<u8> {
    [vec![tag], numbers(values)].concat()
}
