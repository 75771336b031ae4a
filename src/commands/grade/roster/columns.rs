//! What a class list's columns hold, by their titles.

use crate::commands::grade::words::folded;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    Name,
    FirstName,
    LastName,
    /// A number, a login or an email address.
    Id,
}

const TITLES: [(ColumnKind, &str); 4] = [
    (
        ColumnKind::Name,
        "name, names, full name, student, students, student name, learner, learner name, display name, \
         sortable name, participant, first name last name, first name surname, last name first name, \
         last first, nom complet, nombre completo, nome completo, vollständiger name, estudiante, alumno, \
         étudiant, naam, nome, ФИО, الاسم, 姓名, 学生, 學生, 学生姓名, 學生姓名, 氏名, 名前, 이름, 성명",
    ),
    (
        ColumnKind::FirstName,
        "first name, first, given name, given names, forename, vorname, prénom, nombre, voornaam, имя, 名, 名字",
    ),
    (
        ColumnKind::LastName,
        "last name, last, surname, family name, nachname, nom, nom de famille, apellido, apellidos, \
         achternaam, cognome, sobrenome, фамилия, 姓, 姓氏",
    ),
    (
        ColumnKind::Id,
        "id, sid, uid, student id, student number, student no, id number, user id, sis id, sis user id, \
         sis login id, login id, login, user, username, net id, org defined id, identifier, \
         roster identifier, github, github username, mail, courriel, adresse de courriel, correo, \
         correo electrónico, dirección de correo, matrikelnummer, anmeldename, numéro d'identification, \
         número de id, 学号, 學號, 学籍番号, 학번, 邮箱, 电子邮件, 電子郵件, メールアドレス, 이메일",
    ),
];

impl ColumnKind {
    pub fn of(title: &str) -> Option<Self> {
        let title = folded(title);
        let has_it = |titles: &str| titles.split(',').any(|known| folded(known) == title);
        let known = TITLES.iter().find(|(_, titles)| has_it(titles));
        let is_email = title.contains("email") && title.len() < 20;
        known
            .map(|(kind, _)| *kind)
            .or(is_email.then_some(Self::Id))
    }
}
